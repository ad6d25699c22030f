#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "keyspace/slots.h"

namespace keybell {

// In a cluster, a scan's cursor is a slot, this far above the cursor of that slot's table.
inline constexpr int kCursorSlotShift = 32;

// The slot of all keys that start so, if that has a whole tag.
inline std::optional<Slot> SlotOfPrefix(std::string_view prefix) {
  const size_t open = prefix.find('{');
  const size_t close = prefix.find('}', open);
  if (close == std::string_view::npos || close == open + 1) return std::nullopt;
  return SlotOf(prefix);
}

}  // namespace keybell
