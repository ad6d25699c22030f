#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string_view>

#include "base/clock.h"
#include "engine/settings.h"

namespace keybell {

// The times when something took longer than latency-monitor-threshold, by what it was.
class LatencyMonitor {
 public:
  static constexpr size_t kSpikesKept = 160;

  // The worst of one second.
  struct Spike {
    int64_t unix_seconds;
    int64_t millis;
  };
  struct History {
    std::deque<Spike> spikes;  // the oldest first
    int64_t worst_millis = 0;
  };
  using Histories = std::map<std::string_view, History>;

  // Measures its own life. It reads no clock while the monitor is off.
  class Timer {
   public:
    Timer(LatencyMonitor& monitor, std::string_view event)
        : monitor_(monitor),
          event_(event),
          start_(monitor.on() ? monitor.clock_.SteadyMicros() : kNever) {}
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() {
      if (start_ != kNever) monitor_.Note(event_, monitor_.clock_.SteadyMicros() - start_);
    }

   private:
    LatencyMonitor& monitor_;
    std::string_view event_;
    int64_t start_;
  };

  LatencyMonitor(const Clock& clock, Settings& settings);

  bool on() const { return threshold_millis_ > 0; }
  bool IsSpike(int64_t micros) const {
    return on() && micros / kMicrosPerMilli >= threshold_millis_;
  }
  // `event` must be a literal.
  void Note(std::string_view event, int64_t micros) {
    if (IsSpike(micros)) AddSpike(event, micros / kMicrosPerMilli);
  }

  Histories& histories() { return histories_; }

 private:
  void AddSpike(std::string_view event, int64_t millis);

  const Clock& clock_;
  int64_t threshold_millis_ = 0;
  Histories histories_;
};

}  // namespace keybell
