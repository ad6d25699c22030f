#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace keybell {

constexpr char ToLower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c; }
std::string ToLower(std::string_view text);
std::string ToUpper(std::string_view text);

constexpr bool EqualsIgnoringCase(std::string_view left, std::string_view right) {
  if (left.size() != right.size()) return false;
  for (size_t i = 0; i < left.size(); ++i) {
    if (ToLower(left[i]) != ToLower(right[i])) return false;
  }
  return true;
}

// Splits an inline command or a line of a config file at white space. "Double quotes" take the
// escapes \n \r \t \b \a \xHH and \ before any other byte, 'single quotes' only \'. Fails if a
// quote is left open or is followed by more of the word.
std::optional<std::vector<std::string>> SplitWords(std::string_view line);

// Printable ASCII in double quotes, which SplitWords reads back as `text`.
std::string Quote(std::string_view text);
// For a message: a long text is cut short, and dots say so.
std::string QuoteStart(std::string_view text);

}  // namespace keybell
