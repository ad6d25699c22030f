#pragma once

#include <algorithm>
#include <cstddef>

#include "base/memory.h"
#include "resp/output_queue.h"

namespace keybell {

// The most output that may wait for a client with this hard limit, of which 0 is none.
inline size_t OutputCeiling(size_t hard_limit) {
  static const size_t highest = std::min(OutputQueue::kDefaultLimit, AvailableMemory() / 2);
  return hard_limit == 0 ? highest : hard_limit;
}

}  // namespace keybell
