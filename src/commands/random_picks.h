#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "engine/call.h"

namespace keybell {

// The count of SRANDMEMBER, HRANDFIELD and ZRANDMEMBER.
struct PickCount {
  // With repeats, the reply's size is up to the client alone.
  static constexpr int64_t kMaxRepeating = 10'000'000;

  size_t count;
  bool repeats;  // the count was negative
};

Result<PickCount> ToPickCount(std::string_view text);
// Reads what follows the count: nothing, or `keyword`, which asks for each pick's value or score.
Result<bool> AsksForPairs(const Call& call, PickCount picks, std::string_view keyword);

// How many picks a collection of `size` elements gives.
inline size_t PickedCount(PickCount picks, size_t size) {
  return picks.repeats || picks.count < size ? picks.count : size;
}

// Refuses repeating picks from `value` that would add up to more than the longest string. `measure`
// makes the picks and gives their bytes. It gets a copy of the generator, so the reply has the
// same.
Status CheckPickedSize(const Call& call, PickCount picks, const Value& value,
                       FunctionRef<size_t(Random&)> measure);

// `count` different numbers below `size`, or all if there are fewer, in random order. It takes time
// in proportion to their number.
std::vector<size_t> DistinctIndexes(size_t count, size_t size, Random& random);

}  // namespace keybell
