#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/bytes.h"

namespace keybell {

// Austin Appleby's MurmurHash64A, for the stored formats that prescribe it. It is easy to flood, so
// tables use HashBytes.
inline uint64_t MurmurHash64A(std::string_view bytes, uint64_t seed) {
  constexpr uint64_t kMultiplier = 0xc6a4a7935bd1e995;
  const auto fold = [](uint64_t word) { return word ^ (word >> 47); };

  uint64_t hash = seed ^ (bytes.size() * kMultiplier);
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    hash = (hash ^ (fold(Load<uint64_t>(bytes.data()) * kMultiplier) * kMultiplier)) * kMultiplier;
  }
  if (!bytes.empty()) {
    for (size_t i = 0; i < bytes.size(); ++i) {
      hash ^= uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
    }
    hash *= kMultiplier;
  }
  return fold(fold(hash) * kMultiplier);
}

}  // namespace keybell
