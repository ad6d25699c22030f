#pragma once

#include <cstdint>

namespace keybell {

// A time that does not come: no deadline, or nothing to wake for.
inline constexpr int64_t kNever = INT64_MAX;

inline constexpr int64_t kNanosPerMicro = 1000;
inline constexpr int64_t kMicrosPerMilli = 1000;
inline constexpr int64_t kMicrosPerSecond = 1000 * kMicrosPerMilli;

class Clock {
 public:
  virtual ~Clock() = default;

  // Unix time, for deadlines. It can step either way.
  virtual int64_t WallMicros() const = 0;
  // For durations and time-outs. It never steps.
  virtual int64_t SteadyMicros() const = 0;
  // For timing commands: finer and cheaper to read, but its rate is good only to a thousandth.
  virtual int64_t QuickNanos() const { return SteadyMicros() * kNanosPerMicro; }
};

class SystemClock final : public Clock {
 public:
  int64_t WallMicros() const override;
  int64_t SteadyMicros() const override;
  int64_t QuickNanos() const override;
};

// When a time-out in milliseconds ends. One of 0 never does.
inline int64_t SteadyTimeAfter(const Clock& clock, int64_t timeout) {
  const int64_t now = clock.SteadyMicros();
  const bool ends = timeout > 0 && timeout < (kNever - now) / kMicrosPerMilli;
  return ends ? now + timeout * kMicrosPerMilli : kNever;
}

// The time that a long job may take before clients get their turn again.
class TimeSlice {
 public:
  TimeSlice(const Clock& clock, int64_t micros)
      : clock_(clock), start_(clock.SteadyMicros()), end_(start_ + micros) {}

  int64_t start() const { return start_; }
  // Reads the clock, so ask after some microseconds of work, not after each step.
  bool IsOver() const { return clock_.SteadyMicros() >= end_; }

 private:
  const Clock& clock_;
  int64_t start_;
  int64_t end_;
};

}  // namespace keybell
