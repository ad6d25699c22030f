#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "base/clock.h"

namespace keybell {

// When a job next has work, by either clock, in microseconds.
struct Wake {
  static constexpr Wake Now() { return {.steady = 0}; }
  bool is_now() const { return steady == 0; }

  friend Wake Earlier(Wake left, Wake right) {
    return {std::min(left.wall, right.wall), std::min(left.steady, right.steady)};
  }

  int64_t wall = kNever;
  int64_t steady = kNever;
};

// Work between commands. It is called on every turn of the event loop, so it must be quick to find
// that there is none, and stop when its slice is over.
using Job = std::function<Wake(const TimeSlice&)>;

// How long commands, or one job, may run before the others have their turn.
inline constexpr int64_t kSliceMicros = 400;

}  // namespace keybell
