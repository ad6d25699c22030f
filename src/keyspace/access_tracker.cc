#include "keyspace/access_tracker.h"

#include <algorithm>

namespace keybell {
namespace {

constexpr int kValueBits = Entry::kAccessBits - 2;
constexpr int64_t kTicks = int64_t{1} << kValueBits;

// By a stamp's kind. They reach over 70 minutes, 48 days and 8 years.
constexpr int64_t kMillisPerMinute = 60'000;
constexpr std::array<int64_t, 3> kUnitMillis = {1, 1000, kMillisPerMinute};
constexpr uint32_t kCoarsest = 2;
constexpr uint32_t kCount = 3;
constexpr int64_t kLongestIdleMillis = kTicks * kMillisPerMinute;

// A count's stamp has the count in its low byte, and above that the period of its last use.
constexpr int kCountBits = 8;
constexpr int kMaxCount = (1 << kCountBits) - 1;
constexpr int64_t kPeriods = kTicks >> kCountBits;
// Above that of keys which have gone unused, so that a new key has time to prove itself.
constexpr int kFirstCount = 5;

// A window that has just moved on keeps this much of the past.
constexpr int64_t kTicksKept = kTicks / 8;

uint32_t KindOf(uint32_t stamp) { return stamp >> kValueBits; }
uint32_t Stamp(uint32_t kind, int64_t value) { return kind << kValueBits | (value & (kTicks - 1)); }

}  // namespace

AccessTracker::AccessTracker() : time_(kLongestIdleMillis), period_start_(time_) {
  for (uint32_t unit = 0; unit < kCoarsest; ++unit) {
    const int64_t start = time_ / kUnitMillis[unit] - kTicksKept;
    windows_[unit] = {start, start};
  }
  Refresh();
}

void AccessTracker::SetMode(Mode mode) {
  mode_ = mode_of_uses_ = mode;
  Refresh();
}

void AccessTracker::SetCounting(int64_t log_factor, int64_t decay_minutes) {
  log_factor_ = log_factor;
  period_length_ = decay_minutes * kMillisPerMinute;
  period_start_ = time_;
}

void AccessTracker::Advance(int64_t unix_ms) {
  if (unix_ms > wall_) time_ += unix_ms - wall_;
  wall_ = unix_ms;
  if (period_length_ > 0 && time_ - period_start_ >= period_length_) {
    const int64_t passed = (time_ - period_start_) / period_length_;
    period_ += passed;
    period_start_ += passed * period_length_;
  }
  Refresh();
}

void AccessTracker::Refresh() {
  stamp_ = mode_ == Mode::kFrequency ? CountStamp(kFirstCount) : TimeStamp(time_);
  needs_aging_ = RunsOut(0) || RunsOut(1);
}

uint32_t AccessTracker::TimeStamp(int64_t time) const {
  for (uint32_t unit = finest_unit(); unit < kCoarsest; ++unit) {
    const int64_t tick = time / kUnitMillis[unit];
    if (tick >= windows_[unit].floor && tick < windows_[unit].start + kTicks) {
      return Stamp(unit, tick);
    }
  }
  return Stamp(kCoarsest, time / kUnitMillis[kCoarsest]);
}

int64_t AccessTracker::LastUse(const Entry& entry) const {
  const uint32_t stamp = entry.access();
  const uint32_t kind = KindOf(stamp);
  if (kind == kCount) {
    return std::max<int64_t>(period_start_ - PeriodsSince(stamp) * period_length_, 0);
  }
  const int64_t start =
      kind == kCoarsest ? time_ / kUnitMillis[kCoarsest] - (kTicks - 1) : windows_[kind].start;
  return (start + ((stamp - start) & (kTicks - 1))) * kUnitMillis[kind];
}

void AccessTracker::SetIdleSeconds(Entry& entry, int64_t seconds) const {
  if (mode_ == Mode::kFrequency) return;
  entry.set_access(TimeStamp(time_ - std::min(seconds, kLongestIdleMillis / 2000) * 1000));
}

void AccessTracker::SetFrequency(Entry& entry, int frequency) const {
  if (mode_ == Mode::kFrequency) entry.set_access(CountStamp(frequency));
}

uint32_t AccessTracker::CountStamp(int count) const {
  return Stamp(kCount, period_ << kCountBits | count);
}

int64_t AccessTracker::PeriodsSince(uint32_t count_stamp) const {
  return (period_ - (count_stamp >> kCountBits)) & (kPeriods - 1);
}

int AccessTracker::Frequency(const Entry& entry) const {
  const uint32_t stamp = entry.access();
  int64_t count = kFirstCount;
  if (KindOf(stamp) == kCount) {
    count = (stamp & kMaxCount) - PeriodsSince(stamp);
  } else if (period_length_ > 0) {
    count -= (time_ - LastUse(entry)) / period_length_;
  }
  return static_cast<int>(std::max<int64_t>(count, 0));
}

void AccessTracker::Count(Entry& entry) {
  int count = Frequency(entry);
  const int64_t uses_per_step = std::max(count - kFirstCount, 0) * log_factor_ + 1;
  if (count < kMaxCount && random_.Below(uses_per_step) == 0) ++count;
  if (const uint32_t stamp = CountStamp(count); entry.access() != stamp) entry.set_access(stamp);
}

bool AccessTracker::RunsOut(uint32_t unit) const {
  return unit >= finest_unit() && time_ / kUnitMillis[unit] > windows_[unit].start + kTicks / 4 * 3;
}

void AccessTracker::BeginAging() {
  for (uint32_t unit = 0; unit < kCoarsest; ++unit) {
    if (RunsOut(unit)) windows_[unit].floor = time_ / kUnitMillis[unit] - kTicksKept;
  }
}

void AccessTracker::Age(Entry& entry) const {
  const uint32_t kind = KindOf(entry.access());
  if (kind >= kCoarsest) return;
  const int64_t time = LastUse(entry);
  if (time < windows_[kind].floor * kUnitMillis[kind]) entry.set_access(TimeStamp(time));
}

void AccessTracker::EndAging() {
  for (Window& window : windows_) window.start = window.floor;
  Refresh();
}

}  // namespace keybell
