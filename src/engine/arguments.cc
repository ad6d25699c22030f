#include "engine/arguments.h"

#include <cmath>

namespace keybell {

Result<int64_t> ToIntegerIn(std::string_view text, int64_t min, int64_t max,
                            std::string_view error) {
  KB_TRY(const int64_t value, ToInteger(text, error.empty() ? kNotAnInteger : error));
  if (value >= min && value <= max) return value;
  if (!error.empty()) return Error(error);
  return Error("ERR value is out of range, value must between {} and {}", min, max);
}

Result<int64_t> ToCount(std::string_view text, std::string_view error) {
  return ToIntegerIn(text, 0, INT64_MAX, error);
}

Result<double> ToDouble(std::string_view text, std::string_view error) {
  if (const auto value = ParseDouble(text)) return *value;
  return Error(error);
}

Result<int64_t> ToTimeout(std::string_view seconds, int64_t now) {
  const auto parsed = ParseLongDouble(seconds);
  if (!parsed) return Error("ERR timeout is not a float or out of range");
  const long double millis = std::ceil(*parsed * 1000);
  if (millis < 0) return Error("ERR timeout is negative");
  if (millis > static_cast<long double>(INT64_MAX - now))
    return Error("ERR timeout is out of range");
  return static_cast<int64_t>(millis);
}

Result<int64_t> ToMillisTimeout(std::string_view text, int64_t now) {
  KB_TRY(const int64_t timeout, ToInteger(text, "ERR timeout is not an integer or out of range"));
  if (timeout < 0) return Error("ERR timeout is negative");
  if (timeout > INT64_MAX - now) return Error("ERR timeout is out of range");
  return timeout;
}

Status UnknownUse(std::string_view container, std::string_view subcommand) {
  return Error("ERR unknown subcommand or wrong number of arguments for '{}'. Try {} HELP.",
               subcommand.substr(0, kLongestEcho), container);
}

void ArgReader::Fail(std::string_view message) { Fail(Error(message)); }

void ArgReader::Fail(Status error) {
  if (error_.ok()) error_ = std::move(error);
  rest_ = {};
}

}  // namespace keybell
