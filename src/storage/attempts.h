#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/clock.h"
#include "base/log.h"
#include "base/result.h"

namespace keybell {

// The record of one kind of background work: saving the dump, or rewriting the log.
class Attempts {
 public:
  // How long work that the server starts by itself waits after a failure.
  static constexpr int64_t kRetryMicros = 5 * kMicrosPerSecond;

  Attempts(const Clock& clock, std::string_view work) : clock_(clock), work_(work) {}

  void Begin() {
    Log(LogLevel::kNotice, "{} started", work_);
    scheduled = false;
    began_ = clock_.SteadyMicros();
    ++count;
  }
  void End(Status outcome) {
    last_micros_ = clock_.SteadyMicros() - std::exchange(began_, kNever);
    last_ = std::move(outcome);
    ended_ = clock_.SteadyMicros();
    failures_in_a_row_ = last_.ok() ? 0 : std::min(failures_in_a_row_ + 1, kMostDoublings + 1);
    if (last_.ok()) {
      Log(LogLevel::kNotice, "{} finished in {} ms", work_, last_micros_ / kMicrosPerMilli);
    } else {
      Log(LogLevel::kWarning, "{} failed: {}", work_, last_.message());
    }
  }

  bool running() const { return began_ != kNever; }
  const Status& last() const { return last_; }
  int64_t retry_at() const { return last_.ok() ? 0 : ended_ + kRetryMicros; }
  // For work that can wait: twice as long after each failure, up to about 40 minutes.
  int64_t patient_retry_at() const {
    return last_.ok() ? 0 : ended_ + (kRetryMicros << (failures_in_a_row_ - 1));
  }
  // As INFO gives them: -1 for none.
  int64_t last_seconds() const { return last_micros_ < 0 ? -1 : last_micros_ / kMicrosPerSecond; }
  int64_t current_seconds() const {
    return running() ? (clock_.SteadyMicros() - began_) / kMicrosPerSecond : -1;
  }

  bool scheduled = false;  // asked for, but not begun
  uint64_t count = 0;

 private:
  static constexpr int kMostDoublings = 9;

  const Clock& clock_;
  std::string_view work_;
  int64_t began_ = kNever;
  int64_t last_micros_ = -1;
  int64_t ended_ = 0;
  int failures_in_a_row_ = 0;
  Status last_;
};

}  // namespace keybell
