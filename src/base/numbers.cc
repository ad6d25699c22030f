#include "base/numbers.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/bytes.h"

namespace keybell {
namespace {

constexpr size_t kLongestFloatText = 5 * 1024;

template <typename Float>
std::optional<Float> ParseWithLibc(std::string_view text, Float (*parse)(const char*, char**)) {
  if (text.empty() || text.size() >= kLongestFloatText) return std::nullopt;
  if (std::isspace(static_cast<unsigned char>(text[0])) != 0) return std::nullopt;
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const Float value = parse(terminated.c_str(), &end);
  if (end != terminated.c_str() + terminated.size() || std::isnan(value)) return std::nullopt;
  if (errno == ERANGE && (std::isinf(value) || value == 0)) return std::nullopt;
  return value;
}

// The eight digits of a number below 10^8, one to a byte and the first in the lowest. Each step
// halves all parts at once, dividing by multiplication.
uint64_t DigitsOf(uint64_t number) {
  const uint64_t fours = number / 10'000 | number % 10'000 << 32;
  const uint64_t hundreds = (fours * 10'486 >> 20) & 0x0000007f0000007f;
  const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
  return tens | (twos - 10 * tens) << 8;
}

constexpr uint64_t kZeros = 0x3030303030303030;

char* WriteGroup(char* to, uint64_t number) {
  Store(to, DigitsOf(number) + kZeros);
  return to + 8;
}

// Without leading zeros. It may touch eight bytes all the same.
char* WriteFirstGroup(char* to, uint64_t number) {
  const uint64_t digits = DigitsOf(number);
  const int skipped = std::countr_zero(digits | uint64_t{1} << 56) / 8;
  Store(to, (digits + kZeros) >> 8 * skipped);
  return to + 8 - skipped;
}

// A quick way with the likes of prices. Null if `value`, which is positive and not whole, needs
// more than nine digits before the point or six after it.
char* WriteShortFraction(char* to, double value) {
  constexpr int64_t kMillion = 1'000'000;
  if (value >= 1e9) return nullptr;
  const auto millionths = static_cast<int64_t>(value * kMillion + 0.25);
  if (static_cast<double>(millionths) / kMillion != value) return nullptr;
  to = WriteInteger(to, millionths / kMillion);
  *to++ = '.';
  for (int64_t rest = millionths % kMillion; rest != 0; rest = rest * 10 % kMillion) {
    *to++ = static_cast<char>('0' + rest * 10 / kMillion);
  }
  return to;
}

// Uses an exponent where Redis does: in place of eight trailing zeros or more, and for more than
// six decimals unless the number is between 0.001 and 10,000.
char* WriteShortest(char* to, double value) {
  char* const limit = to + kMaxNumberSize - 1;
  char* const end = std::to_chars(to, limit, value, std::chars_format::scientific).ptr;
  char* const mark = std::find(to, end, 'e');
  int distance = 0;
  std::from_chars(mark + 2, end, distance);
  const int exponent = mark[1] == '-' ? -distance : distance;
  const int later_digits = std::max<int>(mark - to - 2, 0);
  const int zeros = exponent - later_digits;
  if (zeros >= 8 || (zeros < -6 && distance >= 4)) return WriteInteger(mark + 2, distance);
  if (zeros < 0) return std::to_chars(to, limit, value, std::chars_format::fixed).ptr;
  return std::fill_n(std::copy_n(to + 2, later_digits, to + 1), zeros, '0');
}

}  // namespace

std::optional<uint64_t> ParseUnsigned(std::string_view text) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<double> ParseDouble(std::string_view text) {
  if (const auto integer = ParseInteger(text)) return static_cast<double>(*integer);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc() && end == text.end() && !std::isnan(value)) return value;
  // from_chars is the fast one, but knows neither a plus sign nor "0x".
  return ParseWithLibc<double>(text, std::strtod);
}

std::optional<long double> ParseLongDouble(std::string_view text) {
  if (const auto integer = ParseInteger(text)) return static_cast<long double>(*integer);
  return ParseWithLibc<long double>(text, std::strtold);
}

[[gnu::flatten]] char* WriteInteger(char* to, int64_t value) {
  constexpr uint64_t kGroup = 100'000'000;
  if (static_cast<uint64_t>(value) < 10) {
    *to = static_cast<char>('0' + value);
    return to + 1;
  }
  *to = '-';
  to += value < 0 ? 1 : 0;
  const uint64_t magnitude = value < 0 ? 0 - static_cast<uint64_t>(value) : value;
  if (magnitude < kGroup) return WriteFirstGroup(to, magnitude);
  const uint64_t upper = magnitude / kGroup;
  to = upper < kGroup ? WriteFirstGroup(to, upper)
                      : WriteGroup(WriteFirstGroup(to, upper / kGroup), upper % kGroup);
  return WriteGroup(to, magnitude % kGroup);
}

char* WriteDouble(char* to, double value) {
  if (!std::isfinite(value)) return std::to_chars(to, to + kMaxNumberSize, value).ptr;
  if (std::signbit(value)) *to++ = '-';
  const double magnitude = std::fabs(value);
  if (magnitude <= 0x1p62) {
    const auto whole = static_cast<int64_t>(magnitude);
    if (static_cast<double>(whole) == magnitude) return WriteInteger(to, whole);
    if (char* end = WriteShortFraction(to, magnitude)) return end;
  }
  return WriteShortest(to, magnitude);
}

std::string FormatFixed(long double value) {
  char digits[kLongestFloatText];
  const char* end =
      std::to_chars(digits, digits + sizeof(digits), value, std::chars_format::fixed, 17).ptr;
  std::string_view text(digits, end);
  text = text.substr(0, text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.remove_suffix(1);
  return std::string(text == "-0" ? "0" : text);
}

}  // namespace keybell
