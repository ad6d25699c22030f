#pragma once

#include <cstdint>

#include "base/clock.h"
#include "engine/info.h"

namespace keybell {

// How far start-up has got with its files, for INFO and the log.
class LoadProgress {
 public:
  explicit LoadProgress(const Clock& clock) : clock_(clock) {}

  bool loading() const { return loading_; }
  int64_t elapsed_micros() const { return clock_.SteadyMicros() - began_; }

  void Begin(uint64_t total_bytes);
  // Logs a line now and then.
  void Advance(uint64_t bytes);
  void End() { loading_ = false; }

  void WriteInfo(InfoWriter& out) const;

 private:
  double percent() const {
    return total_ == 0 ? 100 : 100.0 * static_cast<double>(loaded_) / static_cast<double>(total_);
  }
  int64_t seconds_left() const;

  const Clock& clock_;
  bool loading_ = false;
  uint64_t total_ = 0;
  uint64_t loaded_ = 0;
  int64_t began_ = 0;
  int64_t next_line_ = 0;
};

}  // namespace keybell
