#include "commands/deadline_argument.h"
#include "commands/keys/commands.h"
#include "commands/room.h"
#include "engine/call.h"
#include "rdb/payload.h"
#include "types/hash.h"

namespace keybell {
namespace {

// DUMP key
Status Dump(Call& call) {
  const Entry* entry = call.db.Find(call.key());
  if (entry == nullptr) return call.reply.Null();
  // The payload, as it doubles while it grows, and the reply.
  KB_TRY(CheckCanCopy(entry->value(), 3));
  const int64_t hidden_before = call.db.hidden_before();
  if (entry->element_deadline() >= hidden_before) {
    return call.reply.Bulk(WritePayload(entry->type(), entry->value()));
  }
  OwnedValue shown = OwnedValue::CopyOf(entry->type(), entry->value());
  shown.value().object().RemoveDue(hidden_before - 1, SIZE_MAX, nullptr);
  return call.reply.Bulk(WritePayload(shown.type(), shown.value()));
}

struct RestoreOptions {
  bool replace = false;
  DeadlineForm form = kInMillis;
  std::optional<int64_t> idle_seconds;
  std::optional<int64_t> frequency;
};

Result<RestoreOptions> ToRestoreOptions(Args args) {
  RestoreOptions options;
  ArgReader reader(args);
  while (reader.more()) {
    if (reader.Accept("replace")) {
      options.replace = true;
    } else if (reader.Accept("absttl")) {
      options.form = kAtMillis;
    } else if (!options.frequency && reader.Accept("idletime", 1)) {
      options.idle_seconds = reader.Integer();
      if (options.idle_seconds < 0) reader.Fail("ERR Invalid IDLETIME value, must be >= 0");
    } else if (!options.idle_seconds && reader.Accept("freq", 1)) {
      options.frequency = reader.Integer();
      if (options.frequency < 0 || options.frequency > UINT8_MAX) {
        reader.Fail("ERR Invalid FREQ value, must be >= 0 and <= 255");
      }
    } else {
      reader.Fail();
    }
  }
  KB_TRY(reader.Finish());
  return options;
}

Result<int64_t> ToRestoredDeadline(const Call& call, DeadlineForm form) {
  KB_TRY(const int64_t ttl, ToInteger(call.args[2]));
  if (ttl < 0) return Error("ERR Invalid TTL value, must be >= 0");
  if (ttl == 0) return kNever;
  return ToDeadline(call, call.args[2], form, 1);
}

// Redis and Valkey do not take each other's newer payloads, and only those hold fields' deadlines.
void LogRestore(const Call& call, OwnedValue& value, int64_t deadline) {
  const auto log = [&](std::string_view payload) {
    call.LogAs({"RESTORE", call.key(), NumberText(deadline == kNever ? 0 : deadline), payload,
                "REPLACE", "ABSTTL"});
  };
  if (IsPortablePayload(call.args[3])) return log(call.args[3]);
  if (value.type() != Type::kHash) return log(WritePayload(value.type(), value.value()));
  const Hash hash(value.value());
  OwnedValue plain(Type::kHash);
  hash.ForEach(
      [&plain](const Field& field) { Hash(plain.value()).Put({field.name, field.value}); });
  log(WritePayload(Type::kHash, plain.value()));
  hash.ForEach([&call](const Field& field) {
    if (field.deadline == kNever) return;
    call.LogAs({"HPEXPIREAT", call.key(), NumberText(field.deadline), "FIELDS", "1", field.name});
  });
}

// RESTORE key ttl payload [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]
Status Restore(Call& call) {
  KB_TRY(const RestoreOptions options, ToRestoreOptions(call.args_from(4)));
  KeyHandle target = call.db.Open(call.key());
  if (target && !options.replace) return Error("BUSYKEY Target key name already exists.");
  KB_TRY(const int64_t deadline, ToRestoredDeadline(call, options.form));
  KB_TRY(OwnedValue value, ReadPayload(call.args[3]));

  if (call.db.HasPassed(deadline)) {
    call.LogAs({"DEL", call.key()});
    target.PutOverdue(Event::kRestore, value.type(), value.value(), deadline);
    return call.reply.Ok();
  }
  KB_TRY(CheckFits(call, value));
  if (call.logging()) LogRestore(call, value, deadline);
  target.Receive(std::move(value), deadline);
  target.Commit(Event::kRestore, {.deadline = deadline});
  if (target && options.idle_seconds) target.SetIdleSeconds(*options.idle_seconds);
  if (target && options.frequency) target.SetFrequency(static_cast<int>(*options.frequency));
  return call.reply.Ok();
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"dump", Dump, 2, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Gives a key's value in the form that RESTORE takes."},
    {"restore", Restore, -4, kWrite | kDenyOom | kDangerous, {Key(1, kOW | kUpdate)},
     {Event::kRestore, Event::kDel},
     "Makes a key from what DUMP gave, here or on Redis or Valkey."},
};
// clang-format on

}  // namespace

void AddDumpCommands(CommandTable& table) { table.Add(Group::kGeneric, kRows); }

}  // namespace keybell
