#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "rdb/elements.h"
#include "rdb/input.h"

namespace keybell {

// The ways in which Redis has packed a row of elements into one string.
enum class Packing : uint8_t { kListpack, kZiplist, kZipmap, kIntset };

// Reads such a string into `room`, which it first empties. After a failure there are no elements.
std::span<const std::string_view> ReadPacking(RdbInput& in, Packing packing, Elements& room);

}  // namespace keybell
