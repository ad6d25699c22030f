#include "commands/random_picks.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

namespace keybell {

Result<PickCount> ToPickCount(std::string_view text) {
  KB_TRY(const int64_t count, ToIntegerIn(text, -INT64_MAX, INT64_MAX));
  if (count < -PickCount::kMaxRepeating) return Error("ERR value is out of range");
  return PickCount{static_cast<size_t>(count < 0 ? -count : count), count < 0};
}

std::vector<size_t> DistinctIndexes(size_t count, size_t size, Random& random) {
  constexpr size_t kSparse = 32;
  count = std::min(count, size);
  std::vector<size_t> indexes;
  if (count < size / kSparse) {
    std::unordered_set<size_t> taken(count);
    while (indexes.size() < count) {
      const size_t index = random.Below(size);
      if (taken.insert(index).second) indexes.push_back(index);
    }
    return indexes;
  }
  indexes.resize(size);
  std::iota(indexes.begin(), indexes.end(), 0);
  for (size_t i = 0; i < count; ++i) std::swap(indexes[i], indexes[i + random.Below(size - i)]);
  indexes.resize(count);
  return indexes;
}

}  // namespace keybell
