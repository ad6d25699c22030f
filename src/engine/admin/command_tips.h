#pragma once

#include <string_view>
#include <vector>

namespace keybell {

// What tells a cluster's client which servers to send a command to, and how to join their replies.
std::vector<std::string_view> TipsOf(std::string_view name);

}  // namespace keybell
