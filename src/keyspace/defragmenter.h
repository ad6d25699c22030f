#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/compactor.h"
#include "keyspace/keyspace_walk.h"

namespace keybell {

// One pass over all that the keys hold, which shows each block to a Compactor. Nothing that a
// client can see changes, scan cursors included.
class Defragmenter {
 public:
  explicit Defragmenter(Keyspace& keyspace) : walk_(keyspace) {}

  // Returns whether the pass is complete.
  bool Continue(Compactor& compactor, const TimeSlice& slice);

 private:
  enum class Phase : uint8_t { kEntries, kDeadlines, kDone };

  // A value that is too large to be done along with its entry.
  struct Unfinished {
    std::string key;
    CompactionCursor cursor;
  };

  void Restart();
  void Step(EntryStore& store, Compactor& compactor);
  Entry* MoveEntry(EntryStore& store, Entry* entry, Compactor& compactor);

  KeyspaceWalk walk_;
  Phase phase_ = Phase::kEntries;
  uint64_t cursor_ = 0;
  std::vector<Unfinished> unfinished_;
};

}  // namespace keybell
