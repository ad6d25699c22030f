#pragma once

#include <cstddef>
#include <string_view>

#include "base/result.h"

// An error about a rule gives the cause alone, and never repeats the rule.

namespace keybell {

inline constexpr std::string_view kBadRule = "Syntax error";
inline constexpr std::string_view kUnknownInRule = "Unknown command or category name in ACL";

// Whether a line of a file can hold the text as one word.
inline bool IsOneWord(std::string_view text) {
  using namespace std::string_view_literals;
  return text.find_first_of(" \t\n\v\f\r\0"sv) == std::string_view::npos;
}

// For adding to one of a user's lists, which has `size` entries.
inline Status CheckRoomFor(std::string_view what, size_t size) {
  constexpr size_t kMost = 10'000;
  return size < kMost ? Ok() : Error("A user can have at most {} {}", kMost, what);
}

}  // namespace keybell
