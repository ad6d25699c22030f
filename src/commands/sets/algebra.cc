#include <algorithm>
#include <span>
#include <vector>

#include "commands/sets/commands.h"
#include "engine/call.h"
#include "types/set.h"

namespace keybell {
namespace {

using Batch = std::span<std::string_view>;
// Takes some of a result's members, and returns whether it wants more.
using Sink = FunctionRef<bool(Batch)>;
using Operation = void (*)(std::span<Set> sets, Sink sink);

// A missing key is an empty set.
Result<std::vector<Set>> ReadSets(Database& db, Args keys) {
  std::vector<Set> sets;
  sets.reserve(keys.size());
  for (const std::string_view key : keys) {
    KB_TRY(const auto set, db.Read<Set>(key));
    sets.push_back(set.value_or(Set()));
  }
  return sets;
}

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

// The sink gets a member once for each set that has it.
void Unite(std::span<Set> sets, Sink sink) {
  for (const Set& set : DistinctBySize(sets)) set.ForEachBatch(sink);
}

OwnedValue Collect(Operation operation, std::span<Set> sets) {
  OwnedValue value(Type::kSet);
  Set result(value.value());
  operation(sets, [&](Batch batch) {
    result.AddAll(batch);
    return true;
  });
  return value;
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
  OwnedValue merged = Collect(Unite, others.first(small));
  others = others.subspan(small - 1);
  others.front() = Set(merged.value());
  Filter(source, others, false, sink);
}

// SINTER key [key ...]
// SDIFF key [key ...]
template <Operation kOperation>
Status List(Call& call) {
  KB_TRY(auto sets, ReadSets(call.db, call.args_from(1)));
  OutputQueue aside;
  Reply members(aside, call.reply.protocol());
  size_t count = 0;
  kOperation(sets, [&](Batch batch) {
    for (const std::string_view member : batch) members.Bulk(member);
    count += batch.size();
    return true;
  });
  call.reply.Set(count);
  return call.reply.Encoded(aside);
}

// SUNION key [key ...]
Status ListUnion(Call& call) {
  KB_TRY(auto sets, ReadSets(call.db, call.args_from(1)));
  OwnedValue value = Collect(Unite, sets);
  const Set result(value.value());
  call.reply.Set(result.size());
  result.ForEach([&](std::string_view member) { call.reply.Bulk(member); });
  return Ok();
}

// SINTERSTORE destination key [key ...], and so SUNIONSTORE and SDIFFSTORE
template <Operation kOperation, Event kEvent>
Status StoreIn(Call& call) {
  KB_TRY(auto sets, ReadSets(call.db, call.args_from(2)));
  OwnedValue result = Collect(kOperation, sets);
  const size_t size = Set(result.value()).size();
  call.db.StoreResult(call.key(), std::move(result), kEvent);
  return call.reply.Integer(size);
}

// SINTERCARD numkeys key [key ...] [LIMIT limit]
Status CountIntersection(Call& call) {
  KB_TRY(const size_t key_count,
         ToIntegerIn(call.args[1], 1, INT64_MAX, "ERR numkeys should be greater than 0"));
  if (key_count > call.args.size() - 2) {
    return Error("ERR Number of keys can't be greater than number of args");
  }
  ArgReader reader(call.args_from(2));
  const Args keys = reader.Next(key_count);
  size_t limit = 0;
  while (reader.Accept("limit", 1)) {
    limit = reader.Take(ToCount(reader.Next(), "ERR LIMIT can't be negative"));
  }
  KB_TRY(reader.Finish());
  if (limit == 0) limit = SIZE_MAX;

  KB_TRY(auto sets, ReadSets(call.db, keys));
  size_t count = 0;
  Intersect(sets, [&](Batch batch) { return (count += batch.size()) < limit; });
  return call.reply.Integer(std::min(count, limit));
}

constexpr KeySpec kSources = Keys(1, -1, kRO | kAccess);
constexpr std::array<KeySpec, 3> kStoreKeys = {Key(1, kOW | kUpdate), Keys(2, -1, kRO | kAccess)};

// clang-format off
constexpr CommandRow kRows[] = {
    {"sinter", List<Intersect>, -2, kReadOnly, {kSources}, {},
     "Lists the members that are in all of some sets."},
    {"sunion", ListUnion, -2, kReadOnly, {kSources}, {},
     "Lists the members that are in any of some sets."},
    {"sdiff", List<Subtract>, -2, kReadOnly, {kSources}, {},
     "Lists the members of the first set that are in none of the others."},
    {"sintercard", CountIntersection, -3, kReadOnly, {CountedKeys(1, kRO | kAccess)}, {},
     "Counts the members that are in all of some sets."},
    {"sinterstore", StoreIn<Intersect, Event::kSinterstore>, -3, kWrite | kDenyOom, kStoreKeys,
     {Event::kSinterstore, Event::kDel},
     "Makes a set of what SINTER lists."},
    {"sunionstore", StoreIn<Unite, Event::kSunionstore>, -3, kWrite | kDenyOom, kStoreKeys,
     {Event::kSunionstore, Event::kDel},
     "Makes a set of what SUNION lists."},
    {"sdiffstore", StoreIn<Subtract, Event::kSdiffstore>, -3, kWrite | kDenyOom, kStoreKeys,
     {Event::kSdiffstore, Event::kDel},
     "Makes a set of what SDIFF lists."},
};
// clang-format on

}  // namespace

void AddSetAlgebraCommands(CommandTable& table) { table.Add(Group::kSet, kRows); }

}  // namespace keybell
