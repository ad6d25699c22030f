#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

#include "base/memory.h"
#include "commands/room.h"
#include "engine/call.h"
#include "types/bloom.h"
#include "types/bloom_header.h"

// What the BF commands share.
namespace keybell {

inline constexpr std::string_view kNoFilter = "ERR not found";

// A filter's pages cost nothing until they are touched, so an allocation that succeeds says nothing
// of whether the filter fits.
inline bool HasRoomFor(const Call& call, size_t bytes, size_t held = 0) {
  constexpr size_t kTooLargeToRound = SIZE_MAX / 4;
  return bytes < kTooLargeToRound && HasRoomToGrow(call, held, held + SizeClassOf(bytes));
}

// For a key that is missing. The filter stays only if there is a Commit. The log gets its plan,
// which may come from settings, so the caller must describe any further effect.
inline Status CreateFilter(const Call& call, Handle<Bloom>& bloom, const BloomPlan& plan) {
  auto filter = HasRoomFor(call, plan.bytes()) ? BloomFilter::Make(plan) : nullptr;
  if (filter == nullptr) return Error("ERR Insufficient memory to create filter");
  bloom.Create();
  bloom->Assign(std::move(filter));
  if (call.logging()) call.LogAs({"BF.LOADCHUNK", call.key(), "1", WriteBloomHeader(plan)});
  return Ok();
}

// Calls `visit` with the hash of each item until it returns false. The cache misses of several
// items overlap.
template <typename Visit>
void ForEachHash(const BloomFilter& filter, Args items, const Visit& visit) {
  std::array<BloomHash, 16> hashes;
  while (!items.empty()) {
    const size_t count = std::min(items.size(), hashes.size());
    for (size_t i = 0; i < count; ++i) {
      hashes[i] = BloomHash::Of(items[i]);
      filter.Prefetch(hashes[i]);
    }
    for (size_t i = 0; i < count; ++i) {
      if (!visit(hashes[i])) return;
    }
    items = items.subspan(count);
  }
}

}  // namespace keybell
