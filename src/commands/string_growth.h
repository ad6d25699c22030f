#pragma once

#include <cstddef>

#include "base/memory.h"
#include "commands/room.h"
#include "engine/call.h"

namespace keybell {

// For a command that can make a string far longer than its own arguments.
inline Status CheckRoomToGrow(const Call& call, size_t size, size_t new_size) {
  if (new_size <= size) return Ok();
  return HasRoomToGrow(call, SizeClassOf(size), SizeClassOf(new_size)) ? Ok() : Error(kOutOfMemory);
}

}  // namespace keybell
