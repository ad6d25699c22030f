#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace keybell {

// SHA-256 in lower-case hexadecimal, which is how ACL files hold a password.
std::string HashPassword(std::string_view password);
bool IsPasswordHash(std::string_view text);

// The time that this takes tells nothing of what the hashes hold.
bool MatchesAnyHash(std::string_view password, std::span<const std::string> hashes);

// Hexadecimal digits from the system's secure generator.
Result<std::string> RandomPassword(size_t digits);

}  // namespace keybell
