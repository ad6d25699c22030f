#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace keybell {

// Calls `visit(index, memo)` for every `stride`-th of the names, a batch at a time, having first
// overlapped the cache misses of finding that batch. `collection` has a Prefetch as Object's is,
// and `visit` may change it.
template <typename Collection, typename Visit>
void ForEachWarmed(const Collection& collection, std::span<const std::string_view> names,
                   size_t stride, const Visit& visit) {
  constexpr size_t kBatch = 32;
  uint64_t memos[kBatch];
  for (size_t first = 0; first < names.size(); first += kBatch * stride) {
    const size_t count = std::min(kBatch, (names.size() - first) / stride);
    uint64_t unfinished = (uint64_t{1} << count) - 1;
    for (int step = 0; unfinished != 0; ++step) {
      for (uint64_t rest = unfinished; rest != 0; rest &= rest - 1) {
        const int i = std::countr_zero(rest);
        const bool more = collection.Prefetch(names[first + i * stride], step, memos[i]);
        unfinished ^= uint64_t{!more} << i;
      }
    }
    for (size_t i = 0; i < count; ++i) visit(first + i * stride, memos[i]);
  }
}

}  // namespace keybell
