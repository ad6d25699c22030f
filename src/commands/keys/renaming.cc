#include "commands/effects.h"
#include "commands/keys/commands.h"
#include "commands/keys/database_argument.h"
#include "commands/room.h"
#include "engine/call.h"

namespace keybell {
namespace {

constexpr std::string_view kSameKey = "ERR source and destination objects are the same";

void Transfer(KeyHandle& source, KeyHandle& target) {
  const int64_t deadline = source.deadline();
  target.Receive(source.Take(), deadline);
}

// Returns whether the key has a new name.
Result<bool> RenameKey(const Call& call, bool replace) {
  const std::string_view old_name = call.args[1];
  const std::string_view new_name = call.args[2];
  KeyHandle source = call.db.Open(old_name);
  if (!source) return Error(kNoSuchKey);
  if (old_name == new_name) return false;
  KeyHandle target = call.db.Open(new_name);
  if (target && !replace) return false;
  Transfer(source, target);
  source.Commit(Event::kRenameFrom, {kNever, new_name});
  target.Commit(Event::kRenameTo, {kNever, old_name});
  return true;
}

// RENAME key newkey
Status Rename(Call& call) {
  KB_TRY(RenameKey(call, true).status());
  return call.reply.Ok();
}

// RENAMENX key newkey
Status RenameIfFree(Call& call) {
  KB_TRY(const bool renamed, RenameKey(call, false));
  return call.reply.Integer(renamed ? 1 : 0);
}

// MOVE key db
Status Move(Call& call) {
  KB_TRY(CheckHasDatabases(call));
  KB_TRY(auto* db, ToDatabase(call, call.args[2]));
  if (db == &call.db) return Error(kSameKey);
  KeyHandle source = call.db.Open(call.key());
  if (!source) return call.reply.Integer(0);
  KeyHandle target = db->Open(call.key());
  if (target) return call.reply.Integer(0);
  Transfer(source, target);
  source.Commit(Event::kMoveFrom, {kNever, call.key()});
  target.Commit(Event::kMoveTo, {kNever, call.key()});
  return call.reply.Integer(1);
}

// COPY source destination [DB db] [REPLACE]
Status Copy(Call& call) {
  Database* db = &call.db;
  bool replace = false;
  for (ArgReader reader(call.args_from(3)); reader.more();) {
    if (reader.Accept("replace")) {
      replace = true;
    } else if (reader.Accept("db", 1)) {
      KB_TRY(db, ToDatabase(call, reader.Next()));
    } else {
      return Error(kSyntaxError);
    }
  }
  if (db == &call.db && call.args[1] == call.args[2]) return Error(kSameKey);

  const Entry* source = call.db.Find(call.args[1]);
  if (source == nullptr) return call.reply.Integer(0);
  KeyHandle target = db->Open(call.args[2]);
  if (target && !replace) return call.reply.Integer(0);
  if (!IsReplayed(call)) KB_TRY(CheckCanCopy(source->value()));
  OwnedValue copy = OwnedValue::CopyOf(source->type(), source->value());
  KB_TRY(CheckFits(call, copy));
  call.LogAhead();
  target.Receive(std::move(copy), source->deadline());
  target.Commit(Event::kCopyTo, {kNever, call.args[1]});
  return call.reply.Integer(1);
}

constexpr KeySpec kRenamed = Key(1, kRW | kAccess | kDelete);

// clang-format off
constexpr CommandRow kRows[] = {
    {"rename", Rename, 3, kWrite | kBrief, {kRenamed, Key(2, kOW | kUpdate)},
     {Event::kRenameFrom, Event::kRenameTo},
     "Gives a key a new name, replacing any key of that name."},
    {"renamenx", RenameIfFree, 3, kWrite | kFast, {kRenamed, Key(2, kOW | kInsert)},
     {Event::kRenameFrom, Event::kRenameTo},
     "Gives a key a new name, if that is free."},
    {"move", Move, 3, kWrite | kFast, {Key(1, kRW | kAccess | kUpdate)},
     {Event::kMoveFrom, Event::kMoveTo},
     "Takes a key to another database, if its name is free there."},
    {"copy", Copy, -3, kWrite | kDenyOom, {Key(1, kRO | kAccess), Key(2, kOW | kUpdate)},
     {Event::kCopyTo},
     "Copies a key's value and deadline to another key."},
};
// clang-format on

}  // namespace

void AddRenamingCommands(CommandTable& table) { table.Add(Group::kGeneric, kRows); }

}  // namespace keybell
