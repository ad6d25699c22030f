#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "base/function_ref.h"
#include "base/random.h"
#include "keyspace/entry.h"

namespace keybell {

class Compactor;

// Orders one database's entries by when they fall due: a hierarchy of timing wheels.
//
// An entry waits in a slot that starts no later than it is due. Near slots are a millisecond wide,
// and each further level's are 256 times wider. A wide slot is sorted into narrower ones during
// the span before it starts, so that this work makes no deadline late. Because early is allowed,
// moving a deadline later needs no change here. Times are Unix milliseconds.
class DeadlineIndex {
 public:
  DeadlineIndex();
  ~DeadlineIndex();

  size_t size() const { return size_; }
  size_t memory() const;

  // Entries must have a timer.
  void Insert(Entry& entry, int64_t due, int64_t now);
  void Remove(const Entry& entry);
  // For an entry that may now be due sooner than it was.
  void Hasten(Entry& entry, int64_t due, int64_t now);
  // For an entry at a new address.
  void Relink(Entry& entry);
  // Starts the cache miss of Relink or Remove.
  void Prefetch(const Entry& entry) const;

  // Keeps an entry from falling due until its group is recalled.
  void SetAside(Entry& entry, int group);
  // Has TakeDue file the entries of the groups that are `wanted` anew, before all else. It replaces
  // the last such call.
  void Recall(FunctionRef<bool(int group)> wanted, int64_t now);

  // No entry is due before this, unless it is set aside.
  int64_t earliest() const;
  // The first time at which TakeDue or SortAhead will have work.
  int64_t next_work() const;
  // The same for one entry that is filed at `now`.
  static int64_t FirstWorkFor(int64_t due, int64_t now);

  // Looks at up to `due.size()` entries of the slot that starts at earliest(), which must be before
  // `now`. Those due at that time go into `due`, and stay in the index; the others are filed anew.
  std::span<Entry*> TakeDue(int64_t now, std::span<Entry*> due);
  // Sorts a few entries of a wide slot that is near. Returns false if there is none.
  bool SortAhead(int64_t now);

  // Each entry is equally likely. Null if there is none.
  Entry* Sample(Random& random) const;
  // These take a few entries or blocks, in no order, and return the next cursor; 0 starts and ends.
  // Changes between calls can make them miss some.
  uint64_t Scan(uint64_t cursor, FunctionRef<void(Entry*)> visit) const;
  uint64_t Compact(Compactor& compactor, uint64_t cursor);

 private:
  struct Slot;
  struct Wheels;

  std::span<Entry*> Front(const Slot& slot, std::span<Entry*> room) const;
  void Refile(Entry& entry, int64_t due, int64_t now);

  std::unique_ptr<Wheels> wheels_;
  size_t size_ = 0;
};

}  // namespace keybell
