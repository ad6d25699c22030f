#include <vector>

#include "commands/random_picks.h"
#include "commands/scan_request.h"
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
  KB_TRY(PickCount picks, ToPickCount(call.args[2]));
  ArgReader reader(call.args_from(3));
  const bool with_scores = reader.Accept("withscores");
  KB_TRY(reader.Finish());
  if (with_scores && picks.count > INT64_MAX / 2) return Error("ERR value is out of range");
  KB_TRY(const auto set, call.db.Read<SortedSet>(call.key()));
  if (!set) return call.reply.Array(0);

  const auto measure = [&](Random& random) {
    size_t bytes = 0;
    Pick(*set, picks, random, [&](ScoredMember member) { bytes += member.name.size(); });
    return bytes;
  };
  KB_TRY(CheckPickedSize(call, picks, set->value(), measure));
  if (!picks.repeats) picks.count = std::min(picks.count, set->size());
  Pick(*set, picks, call.random(), MemberWriter(call.reply, picks.count, with_scores));
  return Ok();
}

// ZSCAN key cursor [MATCH pattern] [COUNT count]
Status Scan(Call& call) {
  KB_TRY(const uint64_t start, ScanRequest::ToCursor(call.args[2]));
  KB_TRY(const auto set, call.db.Read<SortedSet>(call.key()));
  ScanRequest scan(call);
  if (!set) return scan.ReplyEmpty();

  KB_TRY(scan.ReadOptions(call.args_from(3), ScanRequest::Extra::kNone));
  return scan.Run(start, [&](uint64_t cursor) {
    return set->Scan(cursor, [&scan](ScoredMember member) {
      if (!scan.Matches(member.name)) return;
      scan.Add(member.name);
      scan.Add(NumberText(member.score));
    });
  });
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"zrandmember", RandomMembers, -2, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Picks members of a sorted set at random."},
    {"zscan", Scan, -3, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Lists a sorted set a few members at a time."},
};
// clang-format on

}  // namespace

void AddSortedSetSamplingCommands(CommandTable& table) { table.Add(Group::kSortedSet, kRows); }

}  // namespace keybell
