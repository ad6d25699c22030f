#pragma once

#include "rdb/encoders.h"
#include "rdb/stream_encoder.h"

namespace keybell {

// Calls `use` with a new encoder for the value.
template <typename Use>
void WithEncoder(Type type, const Value& value, const Use& use) {
  switch (type) {
    case Type::kString:
      return use(StringEncoder(value));
    case Type::kList:
      return use(ListEncoder(value));
    case Type::kSet:
      return use(SetEncoder(value));
    case Type::kSortedSet:
      return use(SortedSetEncoder(value));
    case Type::kHash:
      return use(HashEncoder(value));
    case Type::kStream:
      return use(StreamEncoder(value));
    case Type::kBloom:
      return use(BloomEncoder(value));
  }
}

}  // namespace keybell
