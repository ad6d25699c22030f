#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/numbers.h"
#include "base/result.h"
#include "base/text.h"
#include "resp/request_parser.h"

namespace keybell {

inline constexpr std::string_view kSyntaxError = "ERR syntax error";
inline constexpr std::string_view kNotAnInteger = "ERR value is not an integer or out of range";
inline constexpr std::string_view kNotAFloat = "ERR value is not a valid float";
inline constexpr std::string_view kNoSuchKey = "ERR no such key";

// How much of a client's text an error repeats.
inline constexpr size_t kLongestEcho = 128;

inline Result<int64_t> ToInteger(std::string_view text, std::string_view error = kNotAnInteger) {
  if (const auto value = ParseInteger(text)) return *value;
  return Error(error);
}
// A given `error` serves for both faults: not an integer, and out of range.
Result<int64_t> ToIntegerIn(std::string_view text, int64_t min, int64_t max,
                            std::string_view error = {});
// An integer that is not negative.
Result<int64_t> ToCount(std::string_view text,
                        std::string_view error = "ERR value is out of range, must be positive");
Result<double> ToDouble(std::string_view text, std::string_view error = kNotAFloat);
// A blocking command's time-out in seconds, with a fraction, as milliseconds.
Result<int64_t> ToTimeout(std::string_view seconds, int64_t now);
// One that is given in whole milliseconds.
Result<int64_t> ToMillisTimeout(std::string_view text, int64_t now);

// For words after a subcommand that make no sense. `container` is in capitals.
Status UnknownUse(std::string_view container, std::string_view subcommand);

// Reads options from left to right. The first error sticks and ends the reading, so a command
// checks once:
//
//   ArgReader reader(call.args_from(2));
//   while (reader.more()) {
//     if (reader.Accept("count", 1)) count = reader.Take(ToCount(reader.Next()));
//     else reader.Fail();
//   }
//   KB_TRY(reader.Finish());
class ArgReader {
 public:
  explicit ArgReader(Args args) : rest_(args) {}

  bool more() const { return !rest_.empty(); }
  Args rest() const { return rest_; }

  // Skips the next argument if it is `keyword`, in any case, and `values` more follow it.
  bool Accept(std::string_view keyword, size_t values = 0) {
    if (rest_.size() <= values || !EqualsIgnoringCase(rest_.front(), keyword)) return false;
    rest_ = rest_.subspan(1);
    return true;
  }

  // Running out of arguments is a syntax error.
  std::string_view Next() {
    const Args next = Next(1);
    return next.empty() ? std::string_view() : next.front();
  }
  Args Next(size_t count) {
    if (rest_.size() < count) {
      Fail();
      return {};
    }
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }
  int64_t Integer(std::string_view error = kNotAnInteger) { return Take(ToInteger(Next(), error)); }
  double Double(std::string_view error = kNotAFloat) { return Take(ToDouble(Next(), error)); }

  // The value, or after keeping the error a default one.
  template <typename T>
  T Take(Result<T> result) {
    if (result.ok()) return *std::move(result);
    Fail(std::move(result).status());
    return T{};
  }

  void Fail(std::string_view message = kSyntaxError);
  void Fail(Status error);
  // The first error. Arguments that are left over are one.
  Status Finish() {
    if (more()) Fail();
    return std::move(error_);
  }

 private:
  Args rest_;
  Status error_;
};

}  // namespace keybell
