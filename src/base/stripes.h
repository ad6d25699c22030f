#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bytes.h"

namespace keybell {

// Gives each item of a table to `release`, which frees it. The table's ForEach must not read items.
//
// Freed in a table's order, nearly all pages would fall empty together at the end, and the
// allocator joins neighbouring empty pages under a lock that commands need. So a large table is
// freed in passes, each of which empties separate stripes of the addresses.
template <typename Table, typename Release>
void ReleaseInStripes(const Table& table, const Release& release) {
  constexpr size_t kManyItems = 500'000;
  constexpr uintptr_t kStripe = 4 * kMiB;
  constexpr uintptr_t kPasses = 4;
  if (table.size() < kManyItems) return table.ForEach(release);
  for (uintptr_t pass = 0; pass < kPasses; ++pass) {
    table.ForEach([&](auto* item) {
      if (reinterpret_cast<uintptr_t>(item) / kStripe % kPasses == pass) release(item);
    });
  }
}

}  // namespace keybell
