#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "types/stream.h"

namespace keybell {

// Chooses the records of one feed that are to be trimmed. It passes over a pending record once, so
// a stuck consumer makes no later search longer.
class Retention {
 public:
  struct Rule {
    size_t bound;
    uint64_t old_before;  // Unix milliseconds
  };
  struct Picks {
    std::vector<StreamId> ids;  // ascending
    bool more = false;          // the search was cut short
  };

  // Those that no group needs, and that are old or over the bound. The caller removes them.
  Picks PickUnneeded(const Stream& stream, const Rule& rule);
  // Those that are over the bound, needed or not.
  static Picks PickOldest(const StreamRecords& records, size_t bound);

  // A group has acknowledged this ID.
  void Release(StreamId id) {
    if (id <= passed_) released_.push_back(id);
  }
  // For any other change to what groups need, but reading.
  void Forget() {
    passed_ = {};
    released_ = {};
  }

 private:
  // The records up to here were pending when they were due, and but for `released_` still are.
  StreamId passed_;
  std::vector<StreamId> released_;
};

}  // namespace keybell
