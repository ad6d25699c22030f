#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/clock.h"

namespace keybell {

// The greatest size of the last four to eight seconds. Times are steady microseconds.
class RecentPeak {
 public:
  void Note(size_t size, int64_t now) {
    if (const int64_t period = now / kPeriod; period != period_) {
      previous_ = period == period_ + 1 ? present_ : 0;
      present_ = 0;
      period_ = period;
    }
    present_ = std::max(present_, size);
  }
  // As of the last Note.
  size_t get() const { return std::max(previous_, present_); }

 private:
  static constexpr int64_t kPeriod = 4 * kMicrosPerSecond;

  int64_t period_ = 0;
  size_t present_ = 0;
  size_t previous_ = 0;
};

}  // namespace keybell
