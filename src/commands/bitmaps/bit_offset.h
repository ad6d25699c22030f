#pragma once

#include <cstdint>
#include <string_view>

#include "engine/call.h"

namespace keybell {

inline constexpr std::string_view kBadBitOffset =
    "ERR bit offset is not an integer or out of range";

// A number of steps of `step` bits, as the offset of a bit that a string can have.
inline Result<uint64_t> ToBitOffset(const Call& call, std::string_view text, int step = 1) {
  KB_TRY(int64_t offset, ToInteger(text, kBadBitOffset));
  if (offset < 0 || __builtin_mul_overflow(offset, step, &offset) ||
      static_cast<uint64_t>(offset) / 8 >= call.max_string_size()) {
    return Error(kBadBitOffset);
  }
  return offset;
}

}  // namespace keybell
