#include <span>
#include <vector>

#include "commands/room.h"
#include "commands/sets/commands.h"
#include "engine/call.h"
#include "types/set_algebra.h"

namespace keybell {
namespace {

using enum SetOperation;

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

// SINTER key [key ...], and so SUNION and SDIFF
template <SetOperation kOperation>
Status List(Call& call) {
  KB_TRY(auto sets, ReadSets(call.db, call.args_from(1)));
  OutputQueue aside;
  Reply members(aside, call.reply.protocol());
  size_t count = 0;
  ListCombined(kOperation, sets, [&](std::span<std::string_view> batch) {
    for (const std::string_view member : batch) members.Bulk(member);
    count += batch.size();
    return true;
  });
  call.reply.Set(count);
  return call.reply.Encoded(aside);
}

// SINTERSTORE destination key [key ...], and so SUNIONSTORE and SDIFFSTORE
template <SetOperation kOperation, Event kEvent>
Status StoreIn(Call& call) {
  KB_TRY(auto sets, ReadSets(call.db, call.args_from(2)));
  OwnedValue result = CombineSets(kOperation, sets);
  const size_t size = Set(result.value()).size();
  KB_TRY(StoreIfFits(call, call.key(), std::move(result), kEvent));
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
  return call.reply.Integer(CountCombined(kIntersection, sets, limit));
}

constexpr KeySpec kSources = Keys(1, -1, kRO | kAccess);
constexpr std::array<KeySpec, 3> kStoreKeys = {Key(1, kOW | kUpdate), Keys(2, -1, kRO | kAccess)};

// clang-format off
constexpr CommandRow kRows[] = {
    {"sinter", List<kIntersection>, -2, kReadOnly, {kSources}, {},
     "Lists the members that are in all of some sets."},
    {"sunion", List<kUnion>, -2, kReadOnly, {kSources}, {},
     "Lists the members that are in any of some sets."},
    {"sdiff", List<kDifference>, -2, kReadOnly, {kSources}, {},
     "Lists the members of the first set that are in none of the others."},
    {"sintercard", CountIntersection, -3, kReadOnly, {CountedKeys(1, kRO | kAccess)}, {},
     "Counts the members that are in all of some sets."},
    {"sinterstore", StoreIn<kIntersection, Event::kSinterstore>, -3, kWrite | kDenyOom, kStoreKeys,
     {Event::kSinterstore, Event::kDel},
     "Makes a set of what SINTER lists."},
    {"sunionstore", StoreIn<kUnion, Event::kSunionstore>, -3, kWrite | kDenyOom, kStoreKeys,
     {Event::kSunionstore, Event::kDel},
     "Makes a set of what SUNION lists."},
    {"sdiffstore", StoreIn<kDifference, Event::kSdiffstore>, -3, kWrite | kDenyOom, kStoreKeys,
     {Event::kSdiffstore, Event::kDel},
     "Makes a set of what SDIFF lists."},
};
// clang-format on

}  // namespace

void AddSetAlgebraCommands(CommandTable& table) { table.Add(Group::kSet, kRows); }

}  // namespace keybell
