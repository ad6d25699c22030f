#pragma once

#include <array>
#include <cstdint>

#include "base/clock.h"
#include "base/random.h"
#include "keyspace/entry.h"

namespace keybell {

// Keeps in each entry's access bits when, or how often, it was used.
//
// Two of the bits say what the others hold, so a stamp stays readable when the mode changes: a time
// in milliseconds, in seconds or in minutes, or a count. Milliseconds and seconds reach only over a
// window of time. Aging moves it on, and gives the entries that it leaves behind a coarser stamp.
// If aging is late, new stamps are coarser too, and none is wrong.
class AccessTracker {
 public:
  enum class Mode : uint8_t {
    kUseRoughly,  // to the second, which seldom dirties an entry that is only read
    kUse,
    kChange,
    kFrequency,
  };

  AccessTracker();

  Mode mode() const { return mode_; }
  void SetMode(Mode mode);
  // A count grows the more slowly the higher `log_factor` is, and falls by one in each
  // `decay_minutes`, or with 0 never.
  void SetCounting(int64_t log_factor, int64_t decay_minutes);
  void set_time(int64_t unix_ms) {
    if (unix_ms != wall_) Advance(unix_ms);
  }

  // While this is on, Used does nothing.
  void IgnoreUses(bool ignore) { mode_of_uses_ = ignore ? Mode::kChange : mode_; }

  void Created(Entry& entry) const { entry.set_access(stamp_); }
  void Used(Entry& entry) {
    if (mode_of_uses_ <= Mode::kUse) [[likely]] {
      // Not writing keeps the cache line clean.
      if (entry.access() != stamp_) entry.set_access(stamp_);
    } else if (mode_of_uses_ == Mode::kFrequency) {
      Count(entry);
    }
  }
  void Changed(Entry* entry) const {
    if (mode_ == Mode::kChange && entry != nullptr) [[unlikely]] {
      entry->set_access(stamp_);
    }
  }

  // Milliseconds on a clock of its own, which never steps back.
  int64_t LastUse(const Entry& entry) const;
  int64_t IdleSeconds(const Entry& entry) const { return (time_ - LastUse(entry)) / 1000; }
  // From 0 to 255, and about logarithmic.
  int Frequency(const Entry& entry) const;

  // For a key that comes with a history. Each does nothing in the modes of the other.
  void SetIdleSeconds(Entry& entry, int64_t seconds) const;
  void SetFrequency(Entry& entry, int frequency) const;

  // Between BeginAging and EndAging, Age must see each entry that was there before.
  bool needs_aging() const { return needs_aging_; }
  void BeginAging();
  void Age(Entry& entry) const;
  void EndAging();

 private:
  // In ticks of its unit. Stamps lie at `start` or later, and new ones at `floor` or later.
  struct Window {
    int64_t start;
    int64_t floor;
  };

  void Advance(int64_t unix_ms);
  void Refresh();
  uint32_t finest_unit() const { return mode_ == Mode::kUse || mode_ == Mode::kChange ? 0 : 1; }
  bool RunsOut(uint32_t unit) const;
  uint32_t TimeStamp(int64_t time) const;
  uint32_t CountStamp(int count) const;
  int64_t PeriodsSince(uint32_t count_stamp) const;
  void Count(Entry& entry);

  Mode mode_ = Mode::kUseRoughly;
  Mode mode_of_uses_ = mode_;
  bool needs_aging_ = false;
  uint32_t stamp_ = 0;  // for a key that is new now
  int64_t wall_ = kNever;
  int64_t time_;
  std::array<Window, 2> windows_;

  int64_t log_factor_ = 0;
  int64_t period_length_ = 0;
  int64_t period_start_;
  int64_t period_ = 0;
  Random random_{1};
};

}  // namespace keybell
