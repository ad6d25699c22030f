#include "commands/scan_request.h"
#include "commands/sorted_sets/addition.h"
#include "commands/sorted_sets/commands.h"
#include "engine/call.h"
#include "types/warmed.h"

namespace keybell {
namespace {

Replied ReplyScore(Reply& reply, std::optional<double> score) {
  return score ? reply.Double(*score) : reply.Null();
}

// Reads the options of ZADD, and returns the scores and members after them.
Result<Args> ReadAddOptions(Args args, Addition& addition) {
  ArgReader reader(args);
  while (reader.more()) {
    if (reader.Accept("gt")) {
      addition.only_greater = true;
    } else if (reader.Accept("lt")) {
      addition.only_less = true;
    } else if (reader.Accept("incr")) {
      addition.increment = true;
    } else if (!addition.AcceptOption(reader)) {
      break;
    }
  }
  const Args pairs = reader.rest();
  if (pairs.empty() || pairs.size() % 2 != 0) return Error(kSyntaxError);
  if (addition.only_new && addition.only_existing) {
    return Error("ERR XX and NX options at the same time are not compatible");
  }
  if (addition.only_new + addition.only_greater + addition.only_less > 1) {
    return Error("ERR GT, LT, and/or NX options at the same time are not compatible");
  }
  if (addition.increment && pairs.size() > 2) {
    return Error("ERR INCR option supports a single increment-element pair");
  }
  return pairs;
}

Status AddMembers(Call& call, Addition addition) {
  KB_TRY(const Args pairs, ReadAddOptions(call.args_from(2), addition));
  double last_score = 0;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    KB_TRY(last_score, ToDouble(pairs[i]));
  }
  KB_TRY(auto set, call.db.EditOrCreate<SortedSet>(call.key()));

  // All members but the last, which is usually the only one.
  ForEachWarmed(*set, pairs.subspan(1, pairs.size() - 2), 2, [&](size_t i, uint64_t /*memo*/) {
    addition.Apply(*set, {pairs[i + 1], *ParseDouble(pairs[i])});
  });
  const std::optional<double> score = addition.Apply(*set, {pairs.back(), last_score});
  if (score && std::isnan(*score)) return Error("ERR resulting score is not a number (NaN)");
  if (addition.changed()) set.Commit(addition.increment ? Event::kZincr : Event::kZadd);
  if (!addition.increment) return call.reply.Integer(addition.count());
  return ReplyScore(call.reply, score);
}

// ZADD key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]
Status Add(Call& call) { return AddMembers(call, {}); }

// ZINCRBY key increment member
Status IncrementBy(Call& call) { return AddMembers(call, {.increment = true}); }

// ZREM key member [member ...]
Status Remove(Call& call) {
  KB_TRY(auto set, call.db.Edit<SortedSet>(call.key()));
  if (!set) return call.reply.Integer(0);

  int64_t removed = set->Erase(call.args[2]) ? 1 : 0;
  const Args others = call.args_from(3);
  ForEachWarmed(*set, others, 1,
                [&](size_t i, uint64_t /*memo*/) { removed += set->Erase(others[i]) ? 1 : 0; });
  if (removed > 0) set.Commit(Event::kZrem);
  return call.reply.Integer(removed);
}

// ZCARD key
Status Cardinality(Call& call) {
  KB_TRY(const auto set, call.db.Read<SortedSet>(call.key()));
  return call.reply.Integer(set ? set->size() : 0);
}

// ZSCORE key member
Status Score(Call& call) {
  KB_TRY(const auto set, call.db.Read<SortedSet>(call.key()));
  return ReplyScore(call.reply, set ? set->ScoreOf(call.args[2]) : std::nullopt);
}

// ZMSCORE key member [member ...]
Status Scores(Call& call) {
  KB_TRY(const auto found, call.db.Read<SortedSet>(call.key()));
  const SortedSet set = found.value_or(SortedSet());
  const Args members = call.args_from(2);
  call.reply.Array(members.size());
  ForEachWarmed(set, members, 1, [&](size_t i, uint64_t /*memo*/) {
    ReplyScore(call.reply, set.ScoreOf(members[i]));
  });
  return Ok();
}

// ZRANK key member [WITHSCORE]
template <Direction kDirection>
Status Rank(Call& call) {
  if (call.args.size() > 4) return WrongArity(call.command.name);
  ArgReader reader(call.args_from(3));
  const bool with_score = reader.Accept("withscore");
  KB_TRY(reader.Finish());
  KB_TRY(const auto set, call.db.Read<SortedSet>(call.key()));
  const auto standing = set ? set->StandingOf(call.args[2]) : std::nullopt;
  if (!standing) return with_score ? call.reply.NullArray() : call.reply.Null();

  const size_t rank =
      kDirection == Direction::kAscending ? standing->rank : set->size() - 1 - standing->rank;
  if (!with_score) return call.reply.Integer(rank);
  call.reply.Array(2);
  call.reply.Integer(rank);
  return call.reply.Double(standing->score);
}

// ZSCAN key cursor [MATCH pattern] [COUNT count]
Status Scan(Call& call) {
  const auto offer = [](ScanRequest& scan, ScoredMember member) {
    if (!scan.Matches(member.name)) return;
    scan.Add(member.name);
    scan.Add(NumberText(member.score));
  };
  return ScanCollection<SortedSet>(call, ScanRequest::Extra::kNone, offer);
}

constexpr KeySpec kRead = Key(1, kRO | kAccess);

// clang-format off
constexpr CommandRow kRows[] = {
    {"zadd", Add, -4, kWrite | kDenyOom | kFast, {Key(1, kRW | kUpdate)},
     {Event::kZadd, Event::kZincr},
     "Adds members to a sorted set, or changes their scores.", 3},
    {"zincrby", IncrementBy, 4, kWrite | kDenyOom | kFast, {Key(1, kRW | kAccess | kUpdate)},
     {Event::kZincr},
     "Adds a number to a member's score.", 3},
    {"zrem", Remove, -3, kWrite | kFast, {Key(1, kRW | kDelete)}, {Event::kZrem, Event::kDel},
     "Removes members from a sorted set.", 2},
    {"zcard", Cardinality, 2, kReadOnly | kFast, {Key(1, kRO)}, {},
     "Counts the members of a sorted set."},
    {"zscore", Score, 3, kReadOnly | kFast, {kRead}, {},
     "Gives a member's score.", 2},
    {"zmscore", Scores, -3, kReadOnly | kFast, {kRead}, {},
     "Gives the scores of several members.", 2},
    {"zrank", Rank<Direction::kAscending>, -3, kReadOnly | kFast, {kRead}, {},
     "Gives a member's place, counting from the lowest score.", 2},
    {"zrevrank", Rank<Direction::kDescending>, -3, kReadOnly | kFast, {kRead}, {},
     "Gives a member's place, counting from the highest score.", 2},
    {"zscan", Scan, -3, kReadOnly, {kRead}, {},
     "Lists a sorted set a few members at a time."},
};
// clang-format on

}  // namespace

void AddSortedSetMemberCommands(CommandTable& table) { table.Add(Group::kSortedSet, kRows); }

}  // namespace keybell
