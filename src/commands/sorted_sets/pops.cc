#include "commands/pop_request.h"
#include "commands/sorted_sets/commands.h"
#include "commands/sorted_sets/member_writer.h"
#include "engine/call.h"
#include "types/sorted_set.h"

namespace keybell {
namespace {

using enum Direction;
using Form = MemberWriter::Form;

// Takes `count` members, which must be there, from the end at which `direction` starts.
void Take(Handle<SortedSet>& set, Direction direction, size_t count, MemberVisitor visit) {
  const size_t first = direction == kAscending ? 0 : set->size() - count;
  set->Walk(first, count, direction, visit);
  set->EraseRanks(first, count);
  set.Commit(direction == kAscending ? Event::kZpopmin : Event::kZpopmax);
}

void LogPop(const Call& call, std::string_view key, Direction direction, int64_t count) {
  if (!call.logging()) return;
  call.LogAs({direction == kAscending ? "ZPOPMIN" : "ZPOPMAX", key, NumberText(count)});
}

// ZPOPMIN key [count]
template <Direction kDirection>
Status Pop(Call& call) {
  if (call.args.size() > 3) return Error(kSyntaxError);
  const bool counted = call.args.size() == 3;
  KB_TRY(const size_t wanted, counted ? ToCount(call.args[2]) : 1);
  KB_TRY(auto set, call.db.Edit<SortedSet>(call.key()));
  if (!set || wanted == 0) return call.reply.Array(0);

  const size_t count = std::min(wanted, set->size());
  const Form form = counted ? MemberWriter::FormWithScores(call.reply) : Form::kNamesAndScores;
  Take(set, kDirection, count, MemberWriter(call.reply, count, form));
  return Ok();
}

// BZPOPMIN key [key ...] timeout
template <Direction kDirection>
Status BlockingPop(Call& call) {
  KB_TRY(const PopRequest request, ToBlockingPopRequest(call, kDirection == kAscending));
  return ServeFirst<SortedSet>(call, request, [&](std::string_view key, Handle<SortedSet>& set) {
    LogPop(call, key, kDirection, 1);
    Take(set, kDirection, 1, [&](ScoredMember member) {
      call.reply.Array(3);
      call.reply.Bulk(key);
      call.reply.Bulk(member.name);
      call.reply.Double(member.score);
    });
    return Ok();
  });
}

// ZMPOP numkeys key [key ...] MIN | MAX [COUNT count], and BZMPOP timeout numkeys ...
Status MultiPop(Call& call) {
  KB_TRY(const PopRequest request, ToMultiPopRequest(call, "min", "max"));
  const Direction direction = request.from_front ? kAscending : kDescending;
  return ServeFirst<SortedSet>(call, request, [&](std::string_view key, Handle<SortedSet>& set) {
    const size_t count = std::min<size_t>(*request.count, set->size());
    call.reply.Array(2);
    call.reply.Bulk(key);
    LogPop(call, key, direction, *request.count);
    Take(set, direction, count, MemberWriter(call.reply, count, Form::kPairs));
    return Ok();
  });
}

constexpr int kPopped = kRW | kAccess | kDelete;
constexpr EventSet kMinEvents = {Event::kZpopmin, Event::kDel};
constexpr EventSet kMaxEvents = {Event::kZpopmax, Event::kDel};

// clang-format off
constexpr CommandRow kRows[] = {
    {"zpopmin", Pop<kAscending>, -2, kWrite | kFast, {Key(1, kPopped)}, kMinEvents,
     "Takes the members with the lowest scores."},
    {"zpopmax", Pop<kDescending>, -2, kWrite | kFast, {Key(1, kPopped)}, kMaxEvents,
     "Takes the members with the highest scores."},
    {"bzpopmin", BlockingPop<kAscending>, -3, kWrite | kBlocking | kFast, {Keys(1, -2, kPopped)},
     kMinEvents,
     "Takes the member with the lowest score, waiting for one if need be."},
    {"bzpopmax", BlockingPop<kDescending>, -3, kWrite | kBlocking | kFast, {Keys(1, -2, kPopped)},
     kMaxEvents,
     "Takes the member with the highest score, waiting for one if need be."},
    {"zmpop", MultiPop, -4, kWrite, {CountedKeys(1, kPopped)}, kMinEvents | kMaxEvents,
     "Takes members from one end of the first sorted set that has any."},
    {"bzmpop", MultiPop, -5, kWrite | kBlocking, {CountedKeys(2, kPopped)},
     kMinEvents | kMaxEvents,
     "Does what ZMPOP does, waiting for a member if need be."},
};
// clang-format on

}  // namespace

void AddSortedSetPopCommands(CommandTable& table) { table.Add(Group::kSortedSet, kRows); }

}  // namespace keybell
