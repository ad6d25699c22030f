#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "rdb/elements.h"
#include "rdb/input.h"

namespace keybell {

// The ways in which Redis has packed a row of elements into one string.
enum class Packing : uint8_t { kListpack, kZiplist, kZipmap };

// Reads such a string into `room`, which it first empties. After a failure there are no elements.
// They last until the next read.
std::span<const std::string_view> ReadPacking(RdbInput& in, Packing packing, Elements& room);

std::vector<int64_t> ReadIntset(RdbInput& in);

}  // namespace keybell
