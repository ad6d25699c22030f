#include "base/numbers.h"

#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>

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

}  // namespace

std::optional<uint64_t> ParseUnsigned(std::string_view text) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<double> ParseDouble(std::string_view text) {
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

char* WriteInteger(char* to, int64_t value) {
  return std::to_chars(to, to + kMaxNumberSize, value).ptr;
}

char* WriteDouble(char* to, double value) {
  const double magnitude = std::fabs(value);
  if (magnitude >= 1 && magnitude <= 0x1p62) {
    const auto whole = static_cast<int64_t>(value);
    if (static_cast<double>(whole) == value) return WriteInteger(to, whole);
  }
  const bool plain = magnitude == 0 || (magnitude >= 1e-6 && magnitude <= 0x1p62);
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  char* end = std::to_chars(to, to + kMaxNumberSize, value, format).ptr;
  // Redis writes 1e-7 where the library writes 1e-07.
  if (!plain && end - to > 4 && end[-4] == 'e' && end[-2] == '0') {
    end[-2] = end[-1];
    --end;
  }
  return end;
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
