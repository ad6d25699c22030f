#pragma once

#include <string>
#include <string_view>

namespace keybell {

// Forty digits, in lower case.
std::string Sha1Hex(std::string_view bytes);

}  // namespace keybell
