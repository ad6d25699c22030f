#pragma once

#include <cstddef>

#include "engine/call.h"

// For commands that can store far more than their own arguments, which alone were admitted.
namespace keybell {

// Whether a value may grow from `held` bytes to `size`, both as the allocator rounds them.
bool HasRoomToGrow(const Call& call, size_t held, size_t size);

// These refuse what the machine has no memory for, whatever `maxmemory` is.
Status CheckIsFree(size_t size);
Status CheckCanCopy(const Value& value, size_t copies = 1);

// Refuses a value that has been built and that no eviction could make room for.
Status CheckFits(const Call& call, OwnedValue& value);

// Database::StoreResult, if the result fits.
Status StoreIfFits(const Call& call, std::string_view key, OwnedValue result, Event event);

}  // namespace keybell
