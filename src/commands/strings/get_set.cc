#include "commands/deadline_argument.h"
#include "commands/strings/commands.h"
#include "engine/call.h"
#include "types/string.h"

namespace keybell {
namespace {

// GET key
Status Get(Call& call) {
  KB_TRY(const auto string, call.db.Read<String>(call.key()));
  return string ? call.reply.Bulk(string->view()) : call.reply.Null();
}

// SET key value [EX seconds | PX milliseconds | EXAT time | PXAT time]
Status SetString(Call& call) {
  int64_t deadline = kNever;
  ArgReader reader(call.args_from(3));
  if (const auto form = AcceptDeadlineForm(reader)) {
    deadline = reader.Take(ToDeadline(call, reader.Next(), *form, 1));
  }
  KB_TRY(reader.Finish());

  KeyHandle key = call.db.Open(call.key());
  if (deadline > call.now()) {
    key.Put(call.args[2], deadline);
    key.Commit(Event::kSet);
  }
  if (key && deadline != kNever) key.ExpireAt(deadline);
  return call.reply.Ok();
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"get", Get, 2, kReadOnly | kFast, {Key(1, kRO | kAccess)}, {},
     "Gives a key's string."},
    {"set", SetString, -3, kWrite | kDenyOom | kBrief,
     {Key(1, kRW | kAccess | kUpdate | kVariableFlags)}, {Event::kSet, Event::kExpire, Event::kDel},
     "Stores a string under a key, whatever it held."},
};
// clang-format on

}  // namespace

void AddGetAndSetCommands(CommandTable& table) { table.Add(Group::kString, kRows); }

}  // namespace keybell
