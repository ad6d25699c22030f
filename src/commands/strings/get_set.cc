#include "commands/effects.h"
#include "commands/strings/commands.h"
#include "commands/strings/comparison.h"
#include "commands/strings/options.h"
#include "commands/strings/whole_strings.h"
#include "engine/call.h"
#include "engine/key_positions.h"
#include "types/string.h"

namespace keybell {
namespace {

// A deadline that has passed only deletes what was there.
void StoreString(const Call& call, KeyHandle& key, std::string_view string, int64_t deadline) {
  if (call.db.HasPassed(deadline)) return key.PutOverdue(Event::kSet, string, deadline);
  PutArgument(call, key, string, deadline);
  key.Commit(Event::kSet);
  if (deadline != kNever) key.ExpireAt(deadline);
}

// GET key
Status Get(Call& call) {
  KB_TRY(const auto string, call.db.Read<String>(call.key()));
  return string ? ReplyWithString(call.reply, *string) : call.reply.Null();
}

// GETDEL key
Status GetAndDelete(Call& call) {
  KB_TRY(Get(call));
  if (KeyHandle key = call.db.Open(call.key())) key.Delete();
  return Ok();
}

// GETEX key [EX seconds | PX milliseconds | EXAT time | PXAT time | PERSIST]
Status GetAndExpire(Call& call) {
  DeadlineOption expiry;
  ArgReader reader(call.args_from(2));
  while (reader.more()) {
    if (!expiry.Accept(reader, "persist")) reader.Fail();
  }
  KB_TRY(reader.Finish());

  KB_TRY(const auto string, call.db.Read<String>(call.key()));
  if (!string) return call.reply.Null();
  KB_TRY(const int64_t deadline, expiry.Deadline(call));
  ReplyWithString(call.reply, *string);
  if (!expiry.given()) return Ok();
  KeyHandle key = call.db.Open(call.key());
  if (expiry.has_number()) key.ExpireAt(deadline);
  if (expiry.has_word()) key.Persist();
  LogDeadline(call, call.key(), key);
  return Ok();
}

// GETSET key value
Status GetAndSet(Call& call) {
  KB_TRY(Get(call));
  KeyHandle key = call.db.Open(call.key());
  StoreString(call, key, call.args[2], kNever);
  return Ok();
}

struct SetOptions {
  Status Read(Args args) {
    ArgReader reader(args);
    while (reader.more()) {
      if (expiry.Accept(reader, "keepttl") || presence.Accept(reader)) continue;
      if (reader.Accept("get")) {
        get = true;
      } else if (presence.given() || !comparison.Accept(reader)) {
        reader.Fail();
      }
    }
    return reader.Finish();
  }

  Result<bool> Allow(const KeyHandle& key) const {
    if (!comparison.given()) return presence.Allows(static_cast<bool>(key));
    if (!key) return presence.Allows(false) && comparison.HoldsForMissingKey();
    if (!presence.Allows(true)) return false;
    if (key.entry().type() != Type::kString) return Error(kWrongType);
    return comparison.HoldsFor(String(key.entry().value()).view());
  }

  DeadlineOption expiry;
  PresenceOption presence;
  Comparison comparison;
  bool get = false;
};

[[gnu::flatten, gnu::noinline]] Status SetWithOptions(Call& call) {
  SetOptions options;
  KB_TRY(options.Read(call.args_from(3)));
  KB_TRY(const int64_t deadline, options.expiry.Deadline(call));
  std::optional<std::string_view> old;
  if (options.get) {
    KB_TRY(const auto string, call.db.Read<String>(call.key()));
    if (string) old = string->view();
  }

  KeyHandle key = call.db.Open(call.key());
  KB_TRY(const bool allowed, options.Allow(key));
  if (allowed && !options.get) {
    call.reply.Ok();
  } else {
    call.reply.BulkOrNull(old);
  }
  if (!allowed) return Ok();
  if (options.expiry.has_word()) {
    PutArgument(call, key, call.args[2], key.deadline());
    key.Commit(Event::kSet);
  } else {
    StoreString(call, key, call.args[2], deadline);
  }
  LogString(call, call.key(), key);
  return Ok();
}

// SET key value [NX | XX | IFEQ value | IFNE value | IFDEQ digest | IFDNE digest] [GET]
//     [EX seconds | PX milliseconds | EXAT time | PXAT time | KEEPTTL]
Status SetString(Call& call) {
  if (call.args.size() > 3) return SetWithOptions(call);
  KeyHandle key = call.db.Open(call.key());
  StoreString(call, key, call.args[2], kNever);
  return call.reply.Ok();
}

// SETNX key value
Status SetIfMissing(Call& call) {
  KeyHandle key = call.db.Open(call.key());
  if (key) return call.reply.Integer(0);
  StoreString(call, key, call.args[2], kNever);
  return call.reply.Integer(1);
}

// SETEX key seconds value
// PSETEX key milliseconds value
template <const DeadlineForm& kForm>
Status SetWithDeadline(Call& call) {
  KB_TRY(const int64_t deadline, ToDeadline(call, call.args[2], kForm, 1));
  KeyHandle key = call.db.Open(call.key());
  StoreString(call, key, call.args[3], deadline);
  LogString(call, call.key(), key);
  return call.reply.Ok();
}

// DIGEST key
Status Digest(Call& call) {
  KB_TRY(const auto string, call.db.Read<String>(call.key()));
  return string ? call.reply.Bulk(DigestOf(string->view())) : call.reply.Null();
}

// DELEX key [IFEQ value | IFNE value | IFDEQ digest | IFDNE digest]
Status DeleteIf(Call& call) {
  if (call.args.size() > 2) {
    if (call.args.size() != 4) return WrongArity(call.command.name);
    const Entry* entry = call.db.Find(call.key());
    if (entry == nullptr) return call.reply.Integer(0);
    if (entry->type() != Type::kString) {
      return Error("ERR Key should be of string type if conditions are specified");
    }
    Comparison comparison;
    if (ArgReader reader(call.args_from(2)); !comparison.Accept(reader)) {
      return Error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
    }
    KB_TRY(const bool holds, comparison.HoldsFor(String(entry->value()).view()));
    if (!holds) return call.reply.Integer(0);
  }
  KeyHandle key = call.db.Open(call.key());
  if (!key) return call.reply.Integer(0);
  key.Delete();
  call.LogAs({"DEL", call.key()});
  return call.reply.Integer(1);
}

bool HasComparison(Args options) {
  for (ArgReader reader(options); reader.more(); reader.Next()) {
    if (Comparison().Accept(reader)) return true;
  }
  return false;
}

int KeyFlagsOfSet(Args args) {
  const Args options = args.subspan(3);
  for (const std::string_view option : options) {
    if (EqualsIgnoringCase(option, "get")) return kRW | kAccess | kUpdate;
  }
  return (HasComparison(options) ? kRW : kOW) | kUpdate;
}

int KeyFlagsOfDeleteIf(Args args) { return (HasComparison(args.subspan(2)) ? kRW : kRM) | kDelete; }

// clang-format off
constexpr CommandRow kRows[] = {
    {"get", Get, 2, kReadOnly | kFast, {Key(1, kRO | kAccess)}, {},
     "Gives a key's string."},
    {"getdel", GetAndDelete, 2, kWrite | kFast, {Key(1, kRW | kAccess | kDelete)}, {Event::kDel},
     "Gives a key's string, and deletes the key."},
    {"getex", GetAndExpire, -2, kWrite | kFast, {Key(1, kRW | kAccess | kUpdate)},
     {Event::kExpire, Event::kPersist, Event::kDel},
     "Gives a key's string, and sets or removes its deadline."},
    {"getset", GetAndSet, 3, kWrite | kDenyOom | kFast, {Key(1, kRW | kAccess | kUpdate)},
     {Event::kSet},
     "Stores a string, and gives the one that it replaces."},
    {"set", SetString, -3, kWrite | kDenyOom | kBrief,
     {KeyWithOptions(1, kRW | kAccess | kUpdate, KeyFlagsOfSet)},
     {Event::kSet, Event::kExpire, Event::kDel},
     "Stores a string under a key, whatever it held."},
    {"setnx", SetIfMissing, 3, kWrite | kDenyOom | kFast, {Key(1, kOW | kInsert)}, {Event::kSet},
     "Stores a string, unless the key exists."},
    {"setex", SetWithDeadline<kInSeconds>, 4, kWrite | kDenyOom | kBrief, {Key(1, kOW | kUpdate)},
     {Event::kSet, Event::kExpire},
     "Stores a string for a number of seconds."},
    {"psetex", SetWithDeadline<kInMillis>, 4, kWrite | kDenyOom | kBrief, {Key(1, kOW | kUpdate)},
     {Event::kSet, Event::kExpire},
     "Stores a string for a number of milliseconds."},
    {"digest", Digest, 2, kReadOnly | kFast, {Key(1, kRO | kAccess)}, {},
     "Gives a hash of a key's string, for IFDEQ and IFDNE."},
    {"delex", DeleteIf, -2, kWrite | kFast,
     {KeyWithOptions(1, kRW | kDelete, KeyFlagsOfDeleteIf)}, {Event::kDel},
     "Deletes a key if its string passes a comparison."},
};
// clang-format on

}  // namespace

void AddGetAndSetCommands(CommandTable& table) { table.Add(Group::kString, kRows); }

}  // namespace keybell
