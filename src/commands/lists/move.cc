#include <string>

#include "commands/lists/commands.h"
#include "commands/lists/positions.h"

namespace keybell {
namespace {

Result<End> ToEnd(std::string_view word) {
  if (EqualsIgnoringCase(word, "left")) return End::kFront;
  if (EqualsIgnoringCase(word, "right")) return End::kBack;
  return Error(kSyntaxError);
}

void PushAndCommit(Handle<List>& list, End end, std::string_view element) {
  list->Push(end, element);
  list.Commit(PushEvent(end));
}

// Moves an element from the first key to the second. With a time-out, it waits for one.
Status MoveElement(Call& call, End from, End to, std::optional<int64_t> timeout) {
  KB_TRY(auto source, call.db.Edit<List>(call.key()));
  if (!source) {
    if (!timeout || !call.may_block()) return call.reply.Null();
    return call.Block({call.args.subspan(1, 1), Type::kList, *timeout});
  }
  if (call.args[2] == call.key()) {
    PushAndCommit(source, to, std::string(source->Peek(from)));
  } else {
    KB_TRY(auto destination, call.db.EditOrCreate<List>(call.args[2]));
    PushAndCommit(destination, to, source->Peek(from));
  }
  return PopAndReply(call.reply, source, from);
}

// LMOVE source destination LEFT|RIGHT LEFT|RIGHT
Status Move(Call& call) {
  KB_TRY(const End from, ToEnd(call.args[3]));
  KB_TRY(const End to, ToEnd(call.args[4]));
  return MoveElement(call, from, to, std::nullopt);
}

// BLMOVE source destination LEFT|RIGHT LEFT|RIGHT timeout
Status BlockingMove(Call& call) {
  KB_TRY(const End from, ToEnd(call.args[3]));
  KB_TRY(const End to, ToEnd(call.args[4]));
  KB_TRY(const int64_t timeout, ToTimeout(call.args[5], call.now()));
  call.LogAs({"LMOVE", call.key(), call.args[2], call.args[3], call.args[4]});
  return MoveElement(call, from, to, timeout);
}

// RPOPLPUSH source destination
Status MoveTail(Call& call) { return MoveElement(call, End::kBack, End::kFront, std::nullopt); }

// BRPOPLPUSH source destination timeout
Status BlockingMoveTail(Call& call) {
  KB_TRY(const int64_t timeout, ToTimeout(call.args[3], call.now()));
  call.LogAs({"RPOPLPUSH", call.key(), call.args[2]});
  return MoveElement(call, End::kBack, End::kFront, timeout);
}

constexpr uint32_t kMoves = kWrite | kDenyOom | kBrief;
constexpr std::array<KeySpec, 3> kTwoLists = {Key(1, kRW | kAccess | kDelete),
                                              Key(2, kRW | kInsert)};
constexpr EventSet kTailToHead = {Event::kLpush, Event::kRpop, Event::kDel};
constexpr EventSet kAnyEnds = kTailToHead | EventSet{Event::kRpush, Event::kLpop};

// clang-format off
constexpr CommandRow kRows[] = {
    {"lmove", Move, 5, kMoves, kTwoLists, kAnyEnds,
     "Moves an element from an end of one list to an end of another."},
    {"blmove", BlockingMove, 6, kMoves | kBlocking, kTwoLists, kAnyEnds,
     "Moves an element as LMOVE does, waiting for one if need be."},
    {"rpoplpush", MoveTail, 3, kMoves, kTwoLists, kTailToHead,
     "Moves the tail of one list to the head of another."},
    {"brpoplpush", BlockingMoveTail, 4, kMoves | kBlocking, kTwoLists, kTailToHead,
     "Moves an element as RPOPLPUSH does, waiting for one if need be."},
};
// clang-format on

}  // namespace

void AddListMoveCommands(CommandTable& table) { table.Add(Group::kList, kRows); }

}  // namespace keybell
