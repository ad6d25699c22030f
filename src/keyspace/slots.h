#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>

namespace keybell {

// A cluster divides keys among this many slots, and slots among its shards.
inline constexpr int kSlotCount = 16384;

using Slot = uint16_t;
using SlotSet = std::bitset<kSlotCount>;

// If the key has a {tag}, only that counts.
Slot SlotOf(std::string_view key);

}  // namespace keybell
