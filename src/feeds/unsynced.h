#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "engine/call.h"

namespace keybell {

class OutputHolds;

// Under `appendfsync auto`: the feeds and covered keys whose changes are not yet on disk, by the
// hashes of their names. The output of a command that touches one waits for the sync.
class Unsynced {
 public:
  explicit Unsynced(OutputHolds& holds);
  ~Unsynced();

  // The running unit changes this key, or every key.
  void Add(uint64_t hash);
  void AddAll();
  // Call after each command.
  void HoldIfTouched(const Call& call);

 private:
  struct Marks;

  OutputHolds& holds_;
  std::unique_ptr<Marks> marks_;
  size_t tidy_at_ = 0;
  uint64_t mark_of_all_ = 0;
};

}  // namespace keybell
