#include <algorithm>
#include <map>
#include <vector>

#include "commands/deadline_argument.h"
#include "commands/effects.h"
#include "commands/keys/commands.h"
#include "commands/room.h"
#include "engine/call.h"
#include "rdb/payload.h"
#include "rdb/writer.h"
#include "types/field_deadline.h"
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

void LogPayload(const Call& call, std::string_view payload, int64_t deadline) {
  call.LogAs({"RESTORE", call.key(), NumberText(deadline == kNever ? 0 : deadline), payload,
              "REPLACE", "ABSTTL"});
}

Status LogTimedHash(const Call& call, const Hash& hash, int64_t deadline) {
  OwnedValue plain(Type::kHash);
  std::map<int64_t, std::vector<std::string_view>> by_deadline;
  hash.ForEach([&](const Field& field) {
    Hash(plain.value()).Put({field.name, field.value});
    if (field.deadline == kNever) return;
    by_deadline[std::min(field.deadline, kLastFieldDeadline)].push_back(field.name);
  });
  // The journal's copies of the key, as it doubles while it grows.
  KB_TRY(CheckIsFree(4 * by_deadline.size() * call.key().size()));
  LogPayload(call, WritePayload(Type::kHash, plain.value()), deadline);
  for (const auto& [time, names] : by_deadline) {
    const NumberText count(std::ssize(names));
    LogJoined(call, {"HPEXPIREAT", call.key(), NumberText(time), "FIELDS", count}, names);
  }
  return Ok();
}

// Redis and Valkey do not take each other's newer payloads, and only those hold fields' deadlines.
Status LogRestore(const Call& call, OwnedValue& value, int64_t deadline) {
  if (IsPortablePayload(call.args[3])) {
    LogPayload(call, call.args[3], deadline);
  } else if (RdbVersionFor(value.type(), value.value()) == kRdbVersion) {
    LogPayload(call, WritePayload(value.type(), value.value()), deadline);
  } else {
    return LogTimedHash(call, Hash(value.value()), deadline);
  }
  return Ok();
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
  if (call.logging()) KB_TRY(LogRestore(call, value, deadline));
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
