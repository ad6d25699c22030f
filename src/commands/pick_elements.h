#pragma once

#include <cstddef>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "base/hash.h"
#include "commands/random_picks.h"

namespace keybell {

// Visits random elements of a Set or a Hash, each equally likely. `name_of` gives the text that
// tells one element from another.
template <typename Collection, typename NameOf, typename Visit>
void PickElements(const Collection& collection, PickCount picks, Random& random,
                  const NameOf& name_of, const Visit& visit) {
  // A sample costs about as much as listing this many elements or, in a packed value, a pass.
  constexpr size_t kSampleCost = 8;
  constexpr size_t kMostPacked = 512;

  const size_t size = collection.size();
  if (!picks.repeats && picks.count >= size) return collection.ForEach(visit);

  if (picks.count > size / kSampleCost || (size <= kMostPacked && picks.count > kSampleCost)) {
    const auto elements = collection.Elements();
    if (picks.repeats) {
      for (size_t i = 0; i < picks.count; ++i) visit(elements[random.Below(size)]);
    } else {
      for (const size_t index : DistinctIndexes(picks.count, size, random)) visit(elements[index]);
    }
  } else if (picks.repeats || picks.count == 1) {
    for (size_t i = 0; i < picks.count; ++i) visit(collection.Sample(random));
  } else {
    std::vector<typename Collection::Element> picked;
    picked.reserve(picks.count);  // the names may lie in it
    std::unordered_set<std::string_view, BytesHash> names(picks.count);
    while (picked.size() < picks.count) {
      picked.push_back(collection.Sample(random));
      if (!names.insert(name_of(picked.back())).second) picked.pop_back();
    }
    for (const auto& element : picked) visit(element);
  }
}

}  // namespace keybell
