#include <optional>

#include "engine/engine.h"
#include "engine/memory/memory.h"
#include "keyspace/keyspace_walk.h"

namespace keybell {
namespace {

class Aging {
 public:
  explicit Aging(Keyspace& keyspace) : keyspace_(keyspace) {}

  Wake operator()(const TimeSlice& slice) {
    constexpr int64_t kPause = 4 * kSliceMicros;
    // Without commands, nothing else tells the tracker the time.
    constexpr int64_t kLongestSleep = 600 * kMicrosPerSecond;

    AccessTracker& access = keyspace_.access();
    if (slice.start() >= next_) {
      keyspace_.ReadClock();
    } else if (walk_ || !access.needs_aging()) {
      return {.steady = next_};
    }
    if (!walk_ && access.needs_aging()) {
      access.BeginAging();
      walk_.emplace(keyspace_);
    }
    if (walk_ && Continue(slice)) {
      access.EndAging();
      walk_.reset();
    }
    next_ = slice.start() + (walk_ ? kPause : kLongestSleep);
    return {.steady = next_};
  }

 private:
  // Returns whether the walk is complete.
  bool Continue(const TimeSlice& slice) {
    constexpr int kStepsPerClockReading = 32;
    const AccessTracker& access = keyspace_.access();
    for (int step = 1; EntryStore* store = walk_->Current([this] { cursor_ = 0; }); ++step) {
      cursor_ = store->table().Scan(cursor_, [&access](Entry* entry) { access.Age(*entry); });
      if (cursor_ == 0) walk_->Next();
      if (step % kStepsPerClockReading == 0 && slice.IsOver()) return false;
    }
    return true;
  }

  Keyspace& keyspace_;
  std::optional<KeyspaceWalk> walk_;
  uint64_t cursor_ = 0;
  int64_t next_ = 0;
};

}  // namespace

void AddAging(Engine& engine) { engine.AddJob(Aging(engine.keyspace())); }

}  // namespace keybell
