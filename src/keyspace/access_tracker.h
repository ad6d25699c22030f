#pragma once

#include <cstdint>

#include "keyspace/entry.h"

namespace keybell {

// Keeps in each entry the second at which it was last used.
class AccessTracker {
 public:
  void set_time(int64_t unix_ms) { second_ = static_cast<uint32_t>(unix_ms / 1000) & kMask; }

  void Created(Entry& entry) const { entry.set_access(second_); }
  void Used(Entry& entry) const {
    // Not writing keeps the cache line clean.
    if (entry.access() != second_) entry.set_access(second_);
  }
  int64_t IdleSeconds(const Entry& entry) const { return (second_ - entry.access()) & kMask; }

 private:
  static constexpr uint32_t kMask = (1U << Entry::kAccessBits) - 1;

  uint32_t second_ = 0;
};

}  // namespace keybell
