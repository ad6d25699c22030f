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

Result<bool> AsksForPairs(const Call& call, PickCount picks, std::string_view keyword) {
  ArgReader reader(call.args_from(3));
  const bool pairs = reader.Accept(keyword);
  KB_TRY(reader.Finish());
  if (pairs && picks.count > INT64_MAX / 2) return Error("ERR value is out of range");
  return pairs;
}

Status CheckPickedSize(const Call& call, PickCount picks, const Value& value,
                       FunctionRef<size_t(Random&)> measure) {
  if (!picks.repeats) return Ok();
  // No element is longer than the whole value, but for the text of a number.
  const size_t longest =
      kMaxNumberSize + (value.boxed() ? value.object().memory() : value.packed().size());
  if (picks.count <= call.max_string_size() / longest) return Ok();
  Random rehearsal = call.random();
  if (measure(rehearsal) <= call.max_string_size()) return Ok();
  return Error("ERR the reply would be longer than proto-max-bulk-len");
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
