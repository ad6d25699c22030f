#include "commands/room.h"

#include <utility>

#include "base/memory.h"
#include "commands/effects.h"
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

Status CheckIsFree(size_t size) {
  // Asking the kernel takes as long as copying a megabyte, so small sizes add up first.
  constexpr size_t kBytesPerCheck = 16 * kMiB;
  static size_t unchecked = 0;
  if (unchecked + size < kBytesPerCheck) {
    unchecked += size;
    return Ok();
  }
  if (size + kBytesPerCheck > AvailableMemory()) {
    return Error("OOM the result does not fit in the memory that is free");
  }
  unchecked = 0;
  return Ok();
}

Status CheckCanCopy(const Value& value, size_t copies) {
  return value.boxed() ? CheckIsFree(copies * value.object().memory()) : Ok();
}

Status CheckFits(const Call& call, OwnedValue& value) {
  const Value built = value.value();
  const bool fits =
      !built.boxed() || call.engine.memory_limit().CouldHold(call.client, built.object().memory());
  return fits ? Ok() : Error(kOutOfMemory);
}

Status StoreIfFits(const Call& call, std::string_view key, OwnedValue result, Event event) {
  KB_TRY(CheckFits(call, result));
  // Its size is known only now, so there must be room left to build the next one.
  if (!IsReplayed(call)) KB_TRY(CheckCanCopy(result.value()));
  call.db.StoreResult(key, std::move(result), event);
  return Ok();
}

}  // namespace keybell
