#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/call.h"

namespace keybell {

// How a number gives a deadline.
struct DeadlineForm {
  bool operator==(const DeadlineForm&) const = default;

  int16_t unit_millis;  // small, so that a form travels in a register
  bool from_now;
};

inline constexpr DeadlineForm kInSeconds{1000, true};
inline constexpr DeadlineForm kInMillis{1, true};
inline constexpr DeadlineForm kAtSeconds{1000, false};
inline constexpr DeadlineForm kAtMillis{1, false};

// The last deadline there can be, since the next number means none.
inline constexpr int64_t kLastDeadline = kNever - 1;

// Skips EX, PX, EXAT or PXAT, if that is next and `values` more arguments follow it.
inline std::optional<DeadlineForm> AcceptDeadlineForm(ArgReader& reader, size_t values = 1) {
  if (reader.Accept("ex", values)) return kInSeconds;
  if (reader.Accept("px", values)) return kInMillis;
  if (reader.Accept("exat", values)) return kAtSeconds;
  if (reader.Accept("pxat", values)) return kAtMillis;
  return std::nullopt;
}

// As Unix milliseconds, perhaps in the past. A number under `min` is an error.
inline Result<int64_t> ToDeadline(const Call& call, std::string_view number, DeadlineForm form,
                                  int64_t min) {
  KB_TRY(const int64_t count, ToInteger(number));
  int64_t deadline = 0;
  if (count < min || __builtin_mul_overflow(count, form.unit_millis, &deadline) ||
      __builtin_add_overflow(deadline, form.from_now ? call.now() : 0, &deadline)) {
    return Error("ERR invalid expire time in '{}' command", call.command.name);
  }
  return std::min(deadline, kLastDeadline);
}

// A deadline in the form that a command such as TTL gives, to the nearest unit.
inline int64_t FromDeadline(const Call& call, int64_t deadline, DeadlineForm form) {
  if (deadline == kLastDeadline) deadline = INT64_MAX;
  const int64_t millis = deadline - (form.from_now ? call.now() : 0);
  return millis / form.unit_millis + (2 * (millis % form.unit_millis) >= form.unit_millis ? 1 : 0);
}

}  // namespace keybell
