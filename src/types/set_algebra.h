#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/function_ref.h"
#include "types/set.h"

namespace keybell {

// A difference is the first set less all the others.
enum class SetOperation : uint8_t { kIntersection, kUnion, kDifference };

// These need at least one set, and use the span as scratch space.

// The result, as a set.
OwnedValue CombineSets(SetOperation operation, std::span<Set> sets);
// The result's members, a batch at a time, until `sink` returns false.
void ListCombined(SetOperation operation, std::span<Set> sets,
                  FunctionRef<bool(std::span<std::string_view>)> sink);
// The result's size, or `limit` if that is less.
size_t CountCombined(SetOperation operation, std::span<Set> sets, size_t limit);

}  // namespace keybell
