#include "commands/room.h"

#include <utility>

#include "engine/engine.h"
#include "engine/memory/memory_limit.h"

namespace keybell {

bool HasRoomToGrow(const Call& call, size_t held, size_t size) {
  // Up to this, a value may pass the limit as any write's overhead may.
  constexpr size_t kSmall = 256 * kKiB;
  if (size <= held) return true;
  MemoryLimit& limit = call.engine.memory_limit();
  if (size <= kSmall) return limit.CouldHold(call.client, size);
  return size - held <= call.memory_left(held) && limit.CouldMakeRoom(size - held);
}

Status CheckFits(const Call& call, OwnedValue& value) {
  const Value built = value.value();
  const bool fits =
      !built.boxed() || call.engine.memory_limit().CouldHold(call.client, built.object().memory());
  return fits ? Ok() : Error(kOutOfMemory);
}

Status StoreIfFits(const Call& call, std::string_view key, OwnedValue result, Event event) {
  KB_TRY(CheckFits(call, result));
  call.db.StoreResult(key, std::move(result), event);
  return Ok();
}

}  // namespace keybell
