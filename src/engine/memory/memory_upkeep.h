#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/allocator.h"
#include "base/compactor.h"
#include "engine/engine.h"
#include "keyspace/defragmenter.h"

namespace keybell {

// Keeps resident memory close to used memory: it decides when to defragment and how hard, and when
// idle pages cannot wait for the allocator's thread.
class MemoryUpkeep {
 public:
  explicit MemoryUpkeep(Engine& engine);

 private:
  Wake Run(const TimeSlice& slice);
  void Inspect();
  Wake Defragment(const TimeSlice& slice);
  size_t tolerated_waste() const;
  int64_t SlicesPerTurn() const;

  Engine& engine_;
  bool defragments_ = true;
  PageUse pages_;
  // Only freeing makes gaps and idle pages, so FreedMemory() says when to look again.
  uint64_t next_inspection_ = 0;
  // What the last pass could do nothing about.
  size_t stubborn_waste_ = 0;

  std::optional<Defragmenter> pass_;
  Compactor compactor_;  // of that pass
  int64_t next_slice_ = 0;
  uint64_t allocated_after_slice_ = 0;
  uint64_t moved_ = 0;
  uint64_t kept_ = 0;
};

}  // namespace keybell
