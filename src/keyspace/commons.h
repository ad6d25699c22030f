#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "base/clock.h"
#include "base/disposer.h"
#include "base/histogram.h"
#include "keyspace/access_tracker.h"
#include "keyspace/observers.h"
#include "keyspace/slots.h"

namespace keybell {

struct KeyspaceStats {
  uint64_t hits = 0;
  uint64_t misses = 0;
  uint64_t expired_keys = 0;
  uint64_t expired_elements = 0;
  uint64_t evicted_keys = 0;
  Histogram expiry_lateness_micros;
};

// What happens to a key or an element whose deadline has passed.
enum class Overdue : uint8_t {
  kExpire,
  kHide,  // reads miss it, but it stays: writes are held back or refused
  kKeep,  // it lives on: stored data is being loaded
};

// What all databases share.
struct Commons {
  // Whether setting this deadline means deleting at once.
  bool HasPassed(int64_t deadline) const { return deadline <= now && overdue != Overdue::kKeep; }

  Overdue overdue = Overdue::kExpire;
  uint64_t edits = 0;  // counts the changes that commands make
  int64_t now = 0;     // Unix milliseconds; it stands still while a command runs
  int64_t now_micros = 0;
  int64_t next_expiry_work = kNever;                      // may be early, never late
  size_t spare_memory = SIZE_MAX;                         // how much more fits without evicting
  std::function<bool()> may_go_on = [] { return true; };  // see Keyspace::MayGoOn
  AccessTracker access;
  Observers observers;
  Disposer disposer;
  KeyspaceStats stats;
  std::optional<SlotSet> dormant;  // only in a cluster
};

}  // namespace keybell
