#pragma once

#include <string_view>

namespace keybell {

std::string_view Version();

// The version of Redis that clients are told, since libraries choose their features by it.
inline constexpr std::string_view kRedisVersion = "7.4.0";

}  // namespace keybell
