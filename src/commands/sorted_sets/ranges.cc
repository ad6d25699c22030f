#include <vector>

#include "commands/effects.h"
#include "commands/room.h"
#include "commands/sorted_sets/commands.h"
#include "commands/sorted_sets/member_range.h"
#include "commands/sorted_sets/member_writer.h"
#include "engine/call.h"

namespace keybell {
namespace {

using enum Direction;
using enum RangeBy;

// What a command's name already settles. Its options can choose the rest.
struct RangeForm {
  std::optional<RangeBy> by;
  std::optional<Direction> direction;
  bool stores = false;
};

struct RangeQuery {
  IndexRange RanksIn(const SortedSet& set) const {
    const IndexRange all = range.RanksIn(set);
    // As unsigned numbers, a negative offset skips everything and a negative limit is none.
    const size_t skipped = std::min<size_t>(offset, all.count);
    const size_t count = std::min<size_t>(limit, all.count - skipped);
    return {all.first + (direction == kAscending ? skipped : all.count - skipped - count), count};
  }

  MemberRange range;
  Direction direction;
  int64_t offset;
  int64_t limit;
  bool with_scores;
};

// start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]
Result<RangeQuery> ToRangeQuery(Args args, RangeForm form) {
  int64_t offset = 0;
  int64_t limit = -1;
  bool with_scores = false;
  ArgReader reader(args.subspan(2));
  while (reader.more()) {
    if (!form.stores && reader.Accept("withscores")) {
      with_scores = true;
    } else if (reader.Accept("limit", 2)) {
      offset = reader.Integer();
      limit = reader.Integer();
    } else if (!form.direction && reader.Accept("rev")) {
      form.direction = kDescending;
    } else if (!form.by && reader.Accept("byscore")) {
      form.by = kScore;
    } else if (!form.by && reader.Accept("bylex")) {
      form.by = kName;
    } else {
      reader.Fail();
    }
  }
  KB_TRY(reader.Finish());
  const RangeBy by = form.by.value_or(kRank);
  if (by == kRank && limit != -1) {
    return Error(
        "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX");
  }
  if (by == kName && with_scores) {
    return Error("ERR syntax error, WITHSCORES not supported in combination with BYLEX");
  }
  const Direction direction = form.direction.value_or(kAscending);
  KB_TRY(const MemberRange range, MemberRange::Parse(by, args[0], args[1], direction));
  return RangeQuery{range, direction, by == kRank ? 0 : offset, limit, with_scores};
}

// Among unequal scores, where a range of names lies depends on how the set is laid out in memory.
// So the log gets ranks.
void LogWithRanks(const Call& call, Words head, IndexRange ranks) {
  if (!call.logging()) return;
  const auto first = static_cast<int64_t>(ranks.count > 0 ? ranks.first : 1);
  LogJoined(call, head,
            Words{NumberText(first), NumberText(first + static_cast<int64_t>(ranks.count) - 1)});
}

Status ReplyRange(Call& call, RangeForm form) {
  KB_TRY(const RangeQuery query, ToRangeQuery(call.args_from(2), form));
  KB_TRY(const auto set, call.db.Read<SortedSet>(call.key()));
  if (!set) return call.reply.Array(0);

  const auto [first, count] = query.RanksIn(*set);
  set->Walk(first, count, query.direction, MemberWriter(call.reply, count, query.with_scores));
  return Ok();
}

// ZRANGE key start stop [options]
Status Range(Call& call) { return ReplyRange(call, {}); }

// ZRANGEBYSCORE key min max [options], and the other forms that ZRANGE's options have replaced.
template <RangeBy kBy, Direction kDirection>
Status FixedRange(Call& call) {
  return ReplyRange(call, {kBy, kDirection});
}

// ZRANGESTORE destination source start stop [options]
Status StoreRange(Call& call) {
  KB_TRY(const RangeQuery query, ToRangeQuery(call.args_from(3), {.stores = true}));
  KB_TRY(const auto set, call.db.Read<SortedSet>(call.args[2]));
  std::vector<ScoredMember> members;
  if (set) {
    const auto [first, count] = query.RanksIn(*set);
    LogWithRanks(call, {"ZRANGESTORE", call.key(), call.args[2]}, {first, count});
    members.reserve(count);
    set->Walk(first, count, kAscending, [&](ScoredMember member) { members.push_back(member); });
  }
  KB_TRY(StoreIfFits(call, call.key(), SortedSet::Build(members), Event::kZrangestore));
  return call.reply.Integer(members.size());
}

// ZCOUNT key min max
template <RangeBy kBy>
Status CountRange(Call& call) {
  KB_TRY(const MemberRange range, MemberRange::Parse(kBy, call.args[2], call.args[3]));
  KB_TRY(const auto set, call.db.Read<SortedSet>(call.key()));
  return call.reply.Integer(set ? range.RanksIn(*set).count : 0);
}

// ZREMRANGEBYSCORE key min max
template <RangeBy kBy, Event kEvent>
Status RemoveRange(Call& call) {
  KB_TRY(const MemberRange range, MemberRange::Parse(kBy, call.args[2], call.args[3]));
  KB_TRY(auto set, call.db.Edit<SortedSet>(call.key()));
  if (!set) return call.reply.Integer(0);

  const auto [first, count] = range.RanksIn(*set);
  if (count > 0) {
    set->EraseRanks(first, count);
    set.Commit(kEvent);
    if (kBy == kName) LogWithRanks(call, {"ZREMRANGEBYRANK", call.key()}, {first, count});
  }
  return call.reply.Integer(count);
}

constexpr KeySpec kRead = Key(1, kRO | kAccess);
constexpr KeySpec kTrimmed = Key(1, kRW | kDelete);

// clang-format off
constexpr CommandRow kRows[] = {
    {"zrange", Range, -4, kReadOnly, {kRead}, {},
     "Lists the members in a range of ranks, scores or names."},
    {"zrevrange", FixedRange<kRank, kDescending>, -4, kReadOnly, {kRead}, {},
     "Does what ZRANGE does with REV."},
    {"zrangebyscore", FixedRange<kScore, kAscending>, -4, kReadOnly, {kRead}, {},
     "Does what ZRANGE does with BYSCORE."},
    {"zrevrangebyscore", FixedRange<kScore, kDescending>, -4, kReadOnly, {kRead}, {},
     "Does what ZRANGE does with BYSCORE and REV."},
    {"zrangebylex", FixedRange<kName, kAscending>, -4, kReadOnly, {kRead}, {},
     "Does what ZRANGE does with BYLEX."},
    {"zrevrangebylex", FixedRange<kName, kDescending>, -4, kReadOnly, {kRead}, {},
     "Does what ZRANGE does with BYLEX and REV."},
    {"zrangestore", StoreRange, -5, kWrite | kDenyOom,
     {Key(1, kOW | kUpdate), Key(2, kRO | kAccess)}, {Event::kZrangestore, Event::kDel},
     "Copies a range of a sorted set to a key."},
    {"zcount", CountRange<kScore>, 4, kReadOnly | kFast, {kRead}, {},
     "Counts the members in a range of scores."},
    {"zlexcount", CountRange<kName>, 4, kReadOnly | kFast, {kRead}, {},
     "Counts the members in a range of names."},
    {"zremrangebyrank", RemoveRange<kRank, Event::kZremrangebyrank>, 4, kWrite, {kTrimmed},
     {Event::kZremrangebyrank, Event::kDel},
     "Removes the members in a range of ranks."},
    {"zremrangebyscore", RemoveRange<kScore, Event::kZremrangebyscore>, 4, kWrite, {kTrimmed},
     {Event::kZremrangebyscore, Event::kDel},
     "Removes the members in a range of scores."},
    {"zremrangebylex", RemoveRange<kName, Event::kZremrangebylex>, 4, kWrite, {kTrimmed},
     {Event::kZremrangebylex, Event::kDel},
     "Removes the members in a range of names."},
};
// clang-format on

}  // namespace

void AddSortedSetRangeCommands(CommandTable& table) { table.Add(Group::kSortedSet, kRows); }

}  // namespace keybell
