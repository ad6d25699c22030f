#include "types/set_algebra.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "types/packed_integers.h"

namespace keybell {
namespace {

using Batch = std::span<std::string_view>;
using Sink = FunctionRef<bool(Batch)>;

// Puts the smallest first, and leaves out repeats of a key, each of which could cost a whole pass.
std::span<Set> DistinctBySize(std::span<Set> sets) {
  const auto identity = [](const Set& set) {
    return std::pair(set.size(), reinterpret_cast<uintptr_t>(set.value().packed().data()));
  };
  std::ranges::sort(sets, {}, identity);
  return {sets.begin(), std::ranges::unique(sets, {}, identity).begin()};
}

// Gives the members of `source` that are in all of the others, or with `!present` in none.
void Filter(const Set& source, std::span<const Set> others, bool present, Sink sink) {
  source.ForEachBatch([&](Batch batch) {
    for (const Set& other : others) {
      size_t kept = 0;
      other.ContainsEach(batch, [&](size_t index, bool found) {
        if (found == present) batch[kept++] = batch[index];
      });
      if (kept == 0) return true;
      batch = batch.first(kept);
    }
    return sink(batch);
  });
}

void Intersect(std::span<Set> sets, Sink sink) {
  // Of equally small sets, the first one named gives the order.
  std::iter_swap(sets.begin(), std::ranges::min_element(sets, {}, &Set::size));
  Filter(sets.front(), DistinctBySize(sets.subspan(1)), true, sink);
}

void Subtract(std::span<Set> sets, Sink sink) {
  const Set& source = sets.front();
  std::span<Set> others = DistinctBySize(sets.subspan(1));
  // Looking into a set costs a pass over the source, so those that are far smaller become one.
  constexpr size_t kFarSmaller = 4;
  const size_t small = std::ranges::count_if(
      others, [&](const Set& other) { return other.size() < source.size() / kFarSmaller; });
  if (small < 2) return Filter(source, others, false, sink);
  OwnedValue merged = CombineSets(SetOperation::kUnion, others.first(small));
  others = others.subspan(small - 1);
  others.front() = Set(merged.value());
  Filter(source, others, false, sink);
}

// Only a union has to be built in order to be listed.
void Stream(SetOperation operation, std::span<Set> sets, Sink sink) {
  return operation == SetOperation::kIntersection ? Intersect(sets, sink) : Subtract(sets, sink);
}

// Merges sets of integers without going through their text. Empty if there is another kind of set,
// or if the result outgrows that form.
std::optional<OwnedValue> MergeIntegers(SetOperation operation, std::span<const Set> sets) {
  if (!std::ranges::all_of(sets, PackedIntegers::IsFormOf, &Set::value)) return std::nullopt;
  std::vector<int64_t> result = PackedIntegers(sets.front().value()).All();
  for (const Set& set : sets.subspan(1)) {
    const std::vector<int64_t> right = PackedIntegers(set.value()).All();
    const auto left = std::exchange(result, std::vector<int64_t>(result.size() + right.size()));
    auto end = result.begin();
    if (operation == SetOperation::kIntersection) {
      end = std::ranges::set_intersection(left, right, end).out;
    } else if (operation == SetOperation::kUnion) {
      end = std::ranges::set_union(left, right, end).out;
    } else {
      end = std::ranges::set_difference(left, right, end).out;
    }
    result.erase(end, result.end());
    if (result.size() > Set::kMaxIntegers) return std::nullopt;
  }
  OwnedValue merged(Type::kSet);
  Value packed = merged.value();
  PackedIntegers::Assign(packed, result);
  return merged;
}

}  // namespace

OwnedValue CombineSets(SetOperation operation, std::span<Set> sets) {
  if (auto merged = MergeIntegers(operation, sets)) return *std::move(merged);
  OwnedValue value(Type::kSet);
  Set result(value.value());
  const auto add = [&](Batch batch) {
    result.AddAll(batch);
    return true;
  };
  if (operation == SetOperation::kUnion) {
    sets = DistinctBySize(sets);
    result.Reserve(sets.back().size());
    for (const Set& set : sets) set.ForEachBatch(add);
  } else {
    Stream(operation, sets, add);
  }
  return value;
}

void ListCombined(SetOperation operation, std::span<Set> sets, Sink sink) {
  if (auto merged = MergeIntegers(operation, sets)) return Set(merged->value()).ForEachBatch(sink);
  if (operation != SetOperation::kUnion) return Stream(operation, sets, sink);
  OwnedValue united = CombineSets(operation, sets);
  Set(united.value()).ForEachBatch(sink);
}

size_t CountCombined(SetOperation operation, std::span<Set> sets, size_t limit) {
  size_t count = 0;
  if (auto merged = MergeIntegers(operation, sets)) {
    count = Set(merged->value()).size();
  } else {
    ListCombined(operation, sets, [&](Batch batch) { return (count += batch.size()) < limit; });
  }
  return std::min(count, limit);
}

}  // namespace keybell
