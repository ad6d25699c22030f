#include "commands/lists/commands.h"
#include "commands/lists/positions.h"
#include "commands/pop_request.h"

namespace keybell {
namespace {

// Replies with an array of the elements.
Status PopSeveral(Call& call, Handle<List>& list, End end, size_t most) {
  const size_t count = std::min(most, list->size());
  ReplyWithElements(call.reply, *list, end, 0, count);
  if (count == 0) return Ok();
  list->Pop(end, count);
  list.Commit(PopEvent(end));
  return Ok();
}

// LPOP key [count], and RPOP
template <End kEnd>
Status Pop(Call& call) {
  if (call.args.size() > 3) return WrongArity(call.command.name);
  std::optional<int64_t> count;
  if (call.args.size() == 3) {
    KB_TRY(count, ToCount(call.args[2]));
  }
  KB_TRY(auto list, call.db.Edit<List>(call.key()));
  if (!list) return count ? call.reply.NullArray() : call.reply.Null();
  return count ? PopSeveral(call, list, kEnd, *count) : PopAndReply(call.reply, list, kEnd);
}

// Replies with the first of the keys that holds a list, and with what is popped from it.
Status PopFromFirst(Call& call, const PopRequest& request) {
  const End end = request.from_front ? End::kFront : End::kBack;
  const std::optional<int64_t> count = request.count;
  return ServeFirst<List>(call, request, [&](std::string_view key, Handle<List>& list) {
    if (call.logging()) {
      call.LogAs({end == End::kFront ? "LPOP" : "RPOP", key, NumberText(count.value_or(1))});
    }
    call.reply.Array(2);
    call.reply.Bulk(key);
    return count ? PopSeveral(call, list, end, *count) : PopAndReply(call.reply, list, end);
  });
}

// BLPOP key [key ...] timeout, and BRPOP
template <End kEnd>
Status BlockingPop(Call& call) {
  KB_TRY(const PopRequest request, ToBlockingPopRequest(call, kEnd == End::kFront));
  return PopFromFirst(call, request);
}

// LMPOP numkeys key [key ...] LEFT|RIGHT [COUNT count], and BLMPOP timeout numkeys ...
Status MultiPop(Call& call) {
  KB_TRY(const PopRequest request, ToMultiPopRequest(call, "left", "right"));
  return PopFromFirst(call, request);
}

constexpr int kPopped = kRW | kAccess | kDelete;
constexpr EventSet kLeftPop = {Event::kLpop, Event::kDel};
constexpr EventSet kRightPop = {Event::kRpop, Event::kDel};

// clang-format off
constexpr CommandRow kRows[] = {
    {"lpop", Pop<End::kFront>, -2, kWrite | kFast, {Key(1, kPopped)}, kLeftPop,
     "Takes elements from the head of a list.", 1},
    {"rpop", Pop<End::kBack>, -2, kWrite | kFast, {Key(1, kPopped)}, kRightPop,
     "Takes elements from the tail of a list.", 1},
    {"blpop", BlockingPop<End::kFront>, -3, kWrite | kBlocking | kBrief, {Keys(1, -2, kPopped)},
     kLeftPop, "Takes the head of the first list that has one, waiting if need be."},
    {"brpop", BlockingPop<End::kBack>, -3, kWrite | kBlocking | kBrief, {Keys(1, -2, kPopped)},
     kRightPop, "Takes the tail of the first list that has one, waiting if need be."},
    {"lmpop", MultiPop, -4, kWrite, {CountedKeys(1, kPopped)}, kLeftPop | kRightPop,
     "Takes elements from the first list that has any."},
    {"blmpop", MultiPop, -5, kWrite | kBlocking, {CountedKeys(2, kPopped)},
     kLeftPop | kRightPop, "Takes elements from the first list that has any, waiting if need be."},
};
// clang-format on

}  // namespace

void AddListPopCommands(CommandTable& table) { table.Add(Group::kList, kRows); }

}  // namespace keybell
