#include <vector>

#include "commands/random_picks.h"
#include "commands/sorted_sets/commands.h"
#include "commands/sorted_sets/member_writer.h"
#include "engine/call.h"
#include "types/sorted_set.h"

namespace keybell {
namespace {

ScoredMember MemberAt(const SortedSet& set, size_t rank) {
  ScoredMember found{};
  set.Walk(rank, 1, Direction::kAscending, [&found](ScoredMember member) { found = member; });
  return found;
}

template <typename Visit>
void Pick(const SortedSet& set, PickCount picks, Random& random, const Visit& visit) {
  // Listing all members is quicker than seeking a large share of them.
  constexpr size_t kLargeShare = 8;
  const size_t size = set.size();
  std::vector<ScoredMember> all;
  if (picks.count > size / kLargeShare) {
    all.reserve(size);
    set.ForEach([&all](ScoredMember member) { all.push_back(member); });
  }
  const auto pick = [&](size_t rank) { visit(all.empty() ? MemberAt(set, rank) : all[rank]); };
  if (picks.repeats) {
    for (size_t i = 0; i < picks.count; ++i) pick(random.Below(size));
  } else {
    for (const size_t rank : DistinctIndexes(picks.count, size, random)) pick(rank);
  }
}

// ZRANDMEMBER key [count [WITHSCORES]]
Status RandomMembers(Call& call) {
  if (call.args.size() == 2) {
    KB_TRY(const auto set, call.db.Read<SortedSet>(call.key()));
    if (!set) return call.reply.Null();
    return call.reply.Bulk(MemberAt(*set, call.random().Below(set->size())).name);
  }
  KB_TRY(const PickCount picks, ToPickCount(call.args[2]));
  KB_TRY(const bool with_scores, AsksForPairs(call, picks, "withscores"));
  KB_TRY(const auto set, call.db.Read<SortedSet>(call.key()));
  if (!set) return call.reply.Array(0);

  const auto measure = [&](Random& random) {
    size_t bytes = 0;
    Pick(*set, picks, random, [&](ScoredMember member) { bytes += member.name.size(); });
    return bytes;
  };
  KB_TRY(CheckPickedSize(call, picks, set->value(), measure));
  const size_t count = PickedCount(picks, set->size());
  Pick(*set, picks, call.random(), MemberWriter(call.reply, count, with_scores));
  return Ok();
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"zrandmember", RandomMembers, -2, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Picks members of a sorted set at random."},
};
// clang-format on

}  // namespace

void AddSortedSetSamplingCommands(CommandTable& table) { table.Add(Group::kSortedSet, kRows); }

}  // namespace keybell
