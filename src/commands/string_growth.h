#pragma once

#include <cstddef>

#include "base/memory.h"
#include "engine/call.h"

namespace keybell {

// For a command that can make a string far longer than its own arguments.
inline Status CheckRoomToGrow(const Call& call, size_t size, size_t new_size) {
  constexpr size_t kAlwaysFits = 256 * kKiB;
  if (new_size <= std::max(size, kAlwaysFits)) return Ok();
  const size_t held = SizeClassOf(size);
  const size_t growth = SizeClassOf(new_size) - held;
  return growth == 0 || growth <= call.memory_left(held) ? Ok() : Error(kOutOfMemory);
}

}  // namespace keybell
