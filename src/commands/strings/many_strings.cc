#include "commands/effects.h"
#include "commands/strings/commands.h"
#include "commands/strings/options.h"
#include "commands/strings/whole_strings.h"
#include "engine/call.h"
#include "types/string.h"

namespace keybell {
namespace {

// MGET key [key ...]
Status GetMany(Call& call) {
  call.reply.Array(call.args.size() - 1);
  for (const std::string_view key : call.args_from(1)) {
    const Entry* entry = call.db.Find(key);
    if (entry != nullptr && entry->type() == Type::kString) {
      ReplyWithString(call.reply, String(entry->value()));
    } else {
      call.reply.Null();
    }
  }
  return Ok();
}

bool AllKeysAre(const Call& call, Args pairs, bool present) {
  for (size_t i = 0; i < pairs.size(); i += 2) {
    if ((call.db.Peek(pairs[i]) != nullptr) != present) return false;
  }
  return true;
}

void StorePairs(const Call& call, Args pairs) {
  for (size_t i = 0; i < pairs.size(); i += 2) {
    KeyHandle key = call.db.Open(pairs[i]);
    PutArgument(call, key, pairs[i + 1]);
    key.Commit(Event::kSet);
  }
}

// MSET key value [key value ...]
Status SetMany(Call& call) {
  if (call.args.size() % 2 == 0) return WrongArity(call.command.name);
  StorePairs(call, call.args_from(1));
  return call.reply.Ok();
}

// MSETNX key value [key value ...]
Status SetManyIfMissing(Call& call) {
  if (call.args.size() % 2 == 0) return WrongArity(call.command.name);
  if (!AllKeysAre(call, call.args_from(1), false)) return call.reply.Integer(0);
  StorePairs(call, call.args_from(1));
  return call.reply.Integer(1);
}

// MSETEX count key value [key value ...] [NX | XX]
//        [EX seconds | PX milliseconds | EXAT time | PXAT time | KEEPTTL]
Status SetManyWithOptions(Call& call) {
  KB_TRY(const size_t count, ToIntegerIn(call.args[1], 1, INT32_MAX, "ERR invalid numkeys value"));
  if (2 * count > call.args.size() - 2) return Error("ERR wrong number of key-value pairs");
  ArgReader reader(call.args_from(2));
  const Args pairs = reader.Next(2 * count);
  PresenceOption presence;
  DeadlineOption expiry;
  while (reader.more()) {
    if (!presence.Accept(reader) && !expiry.Accept(reader, "keepttl")) reader.Fail();
  }
  KB_TRY(reader.Finish());
  KB_TRY(const int64_t deadline, expiry.Deadline(call));

  if (presence.given() && !AllKeysAre(call, pairs, presence.Allows(true))) {
    return call.reply.Integer(0);
  }
  // Unlike SET, it stores keys whose deadline has passed. They fall due now, and are not late.
  const int64_t due = call.db.HasPassed(deadline) ? std::max(deadline, call.now() - 1) : deadline;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    KeyHandle key = call.db.Open(pairs[i]);
    PutArgument(call, key, pairs[i + 1], expiry.has_word() ? key.deadline() : due);
    if (due != kNever) key.Commit(Event::kExpire, {.deadline = due});
    key.Commit(Event::kSet);
    LogString(call, pairs[i], key);
  }
  return call.reply.Integer(1);
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"mget", GetMany, -2, kReadOnly | kFast, {Keys(1, -1, kRO | kAccess)}, {},
     "Gives the strings of several keys."},
    {"mset", SetMany, -3, kWrite | kDenyOom, {Keys(1, -1, kOW | kUpdate, 2)}, {Event::kSet},
     "Stores several strings at once."},
    {"msetnx", SetManyIfMissing, -3, kWrite | kDenyOom, {Keys(1, -1, kOW | kInsert, 2)},
     {Event::kSet},
     "Stores several strings, unless any of the keys exists."},
    {"msetex", SetManyWithOptions, -4, kWrite | kDenyOom, {CountedKeys(1, kOW | kUpdate, 2)},
     {Event::kSet, Event::kExpire},
     "Stores several strings with one deadline."},
};
// clang-format on

}  // namespace

void AddManyStringsCommands(CommandTable& table) { table.Add(Group::kString, kRows); }

}  // namespace keybell
