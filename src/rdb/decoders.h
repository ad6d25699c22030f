#pragma once

#include "rdb/elements.h"
#include "rdb/format.h"
#include "rdb/input.h"
#include "types/value.h"

namespace keybell {

// These read what follows a type's byte and the key, with `room` to work in. If the input fails,
// the result is only good for destroying. Otherwise it is sound, but may be vacant.

OwnedValue DecodeValue(RdbInput& in, RdbType type, Elements& room);
OwnedValue DecodeStream(RdbInput& in, RdbType type, Elements& room);
// Only a Bloom filter can be held.
OwnedValue DecodeModuleValue(RdbInput& in);

// Reads past the parts that a module wrote, and their end.
void SkipModuleParts(RdbInput& in);
// Reads past what modules have attached to a key.
void SkipKeyMetadata(RdbInput& in);

}  // namespace keybell
