#include "commands/index_range.h"
#include "commands/lists/commands.h"
#include "commands/lists/positions.h"

namespace keybell {
namespace {

Status PushAll(Call& call, Handle<List>& list, End end) {
  for (const std::string_view element : call.args_from(2)) list->Push(end, element);
  list.Commit(PushEvent(end));
  return call.reply.Integer(list->size());
}

// LPUSH key element [element ...], and RPUSH
template <End kEnd>
Status Push(Call& call) {
  KB_TRY(auto list, call.db.EditOrCreate<List>(call.key()));
  return PushAll(call, list, kEnd);
}

// LPUSHX key element [element ...], and RPUSHX
template <End kEnd>
Status PushIfPresent(Call& call) {
  KB_TRY(auto list, call.db.Edit<List>(call.key()));
  if (!list) return call.reply.Integer(0);
  return PushAll(call, list, kEnd);
}

// LINSERT key BEFORE|AFTER pivot element
Status Insert(Call& call) {
  const bool after = EqualsIgnoringCase(call.args[2], "after");
  if (!after && !EqualsIgnoringCase(call.args[2], "before")) return Error(kSyntaxError);
  KB_TRY(auto list, call.db.Edit<List>(call.key()));
  if (!list) return call.reply.Integer(0);

  const size_t size = list->size();
  List::Reader reader = list->Read(End::kFront);
  size_t pivot = 0;
  while (pivot < size && !SameBytes(reader.Next(), call.args[3])) ++pivot;
  if (pivot == size) return call.reply.Integer(-1);
  list->Insert(after ? pivot + 1 : pivot, call.args[4]);
  list.Commit(Event::kLinsert);
  return call.reply.Integer(size + 1);
}

// LSET key index element
Status Replace(Call& call) {
  KB_TRY(auto list, call.db.Edit<List>(call.key()));
  if (!list) return Error(kNoSuchKey);
  KB_TRY(const int64_t number, ToInteger(call.args[2]));
  const auto index = IndexIn(*list, number);
  if (!index) return Error("ERR index out of range");
  list->Replace(*index, call.args[3]);
  list.Commit(Event::kLset);
  return call.reply.Ok();
}

// LREM key count element
Status Remove(Call& call) {
  KB_TRY(const Matches limit, ToMatches(call.args[2]));
  KB_TRY(auto list, call.db.Edit<List>(call.key()));
  if (!list) return call.reply.Integer(0);
  const size_t removed =
      list->Remove(call.args[3], limit.from, limit.count == 0 ? SIZE_MAX : limit.count);
  if (removed > 0) list.Commit(Event::kLrem);
  return call.reply.Integer(removed);
}

// LTRIM key start stop
Status Trim(Call& call) {
  KB_TRY(const int64_t start, ToInteger(call.args[2]));
  KB_TRY(const int64_t stop, ToInteger(call.args[3]));
  KB_TRY(auto list, call.db.Edit<List>(call.key()));
  if (!list) return call.reply.Ok();
  const IndexRange kept = ClampRange(start, stop, list->size());
  list->Keep(kept.first, kept.count);
  list.Commit(Event::kLtrim);  // as in Redis, even if all is kept
  return call.reply.Ok();
}

constexpr uint32_t kGrows = kWrite | kDenyOom;

// clang-format off
constexpr CommandRow kRows[] = {
    {"lpush", Push<End::kFront>, -3, kGrows | kFast, {Key(1, kRW | kInsert)}, {Event::kLpush},
     "Adds elements at the head of a list.", 1},
    {"rpush", Push<End::kBack>, -3, kGrows | kFast, {Key(1, kRW | kInsert)}, {Event::kRpush},
     "Adds elements at the tail of a list.", 1},
    {"lpushx", PushIfPresent<End::kFront>, -3, kGrows | kFast, {Key(1, kRW | kInsert)},
     {Event::kLpush}, "Adds elements at the head of a list that exists.", 1},
    {"rpushx", PushIfPresent<End::kBack>, -3, kGrows | kFast, {Key(1, kRW | kInsert)},
     {Event::kRpush}, "Adds elements at the tail of a list that exists.", 1},
    {"linsert", Insert, 5, kGrows, {Key(1, kRW | kInsert)}, {Event::kLinsert},
     "Adds an element to a list, next to a given one."},
    {"lset", Replace, 4, kGrows | kBrief, {Key(1, kRW | kUpdate)}, {Event::kLset},
     "Replaces the element at an index of a list."},
    {"lrem", Remove, 4, kWrite, {Key(1, kRW | kDelete)}, {Event::kLrem, Event::kDel},
     "Removes the elements of a list that equal a given one."},
    {"ltrim", Trim, 4, kWrite, {Key(1, kRW | kDelete)}, {Event::kLtrim, Event::kDel},
     "Cuts a list down to a range of indexes.", 1},
};
// clang-format on

}  // namespace

void AddListEditCommands(CommandTable& table) { table.Add(Group::kList, kRows); }

}  // namespace keybell
