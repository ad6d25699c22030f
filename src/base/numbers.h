#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace keybell {

// Accepts only what WriteInteger writes: no plus sign, space or leading zero.
inline std::optional<int64_t> ParseInteger(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.empty() || text.size() > 19) return std::nullopt;
  if (text[0] == '0' && (negative || text.size() > 1)) return std::nullopt;
  uint64_t magnitude = 0;
  for (const char c : text) {
    const unsigned digit = static_cast<unsigned char>(c) - '0';
    if (digit > 9) return std::nullopt;
    magnitude = magnitude * 10 + digit;
  }
  if (magnitude > uint64_t{INT64_MAX} + negative) return std::nullopt;
  return static_cast<int64_t>(negative ? 0 - magnitude : magnitude);
}

// Digits alone; leading zeros are fine.
std::optional<uint64_t> ParseUnsigned(std::string_view text);

// These accept infinities, a plus sign and hexadecimal, but not NaN, spaces or what overflows.
std::optional<double> ParseDouble(std::string_view text);
std::optional<long double> ParseLongDouble(std::string_view text);

// The room that the Write functions need. They return the end of what they wrote.
inline constexpr size_t kMaxNumberSize = 40;

char* WriteInteger(char* to, int64_t value);
// The shortest digits that read back as `value`.
char* WriteDouble(char* to, double value);

// Without an exponent, to 17 decimals, less the trailing zeros.
std::string FormatFixed(long double value);

// A number's text, on the stack.
class NumberText {
 public:
  explicit NumberText(int64_t value) : size_(WriteInteger(digits_, value) - digits_) {}
  explicit NumberText(double value) : size_(WriteDouble(digits_, value) - digits_) {}

  std::string_view view() const { return {digits_, size_}; }
  operator std::string_view() const { return view(); }

 private:
  char digits_[kMaxNumberSize];
  size_t size_;
};

inline NumberText CountText(uint64_t count) { return NumberText(static_cast<int64_t>(count)); }

}  // namespace keybell
