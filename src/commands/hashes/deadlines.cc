#include "commands/deadline_conditions.h"
#include "commands/hashes/commands.h"
#include "commands/hashes/deadline_change.h"
#include "commands/hashes/field_arguments.h"
#include "engine/call.h"
#include "types/hash.h"

namespace keybell {
namespace {

// What these commands answer for each field.
enum Answer : int8_t { kNoField = -2, kNoDeadline = -1, kUnmet = 0, kChanged = 1, kDeleted = 2 };

constexpr FieldsClause::Syntax kFields = {
    1, "ERR Parameter `numFields` should be greater than 0",
    "ERR FIELDS requires at least numfields and one field argument"};

Status ChangeDeadlines(Call& call, Handle<Hash>& hash, Args names, int64_t deadline,
                       DeadlineConditions conditions) {
  DeadlineChange change(call, hash, deadline);
  const auto apply = [&](std::string_view name) {
    const auto field = hash->Find(name);
    if (!field) return kNoField;
    if (!conditions.Allow(field->deadline, deadline)) return kUnmet;
    if (!change.Apply(name, *field)) return kNoDeadline;
    return change.deletes() ? kDeleted : kChanged;
  };
  call.reply.Array(names.size());
  for (const std::string_view name : names) call.reply.Integer(apply(name));
  change.Commit();
  return Ok();
}

// HEXPIRE key seconds [NX | XX | GT | LT] FIELDS numfields field [field ...], and its other forms
template <const DeadlineForm& kForm>
Status Expire(Call& call) {
  KB_TRY(auto hash, call.db.Edit<Hash>(call.key()));
  KB_TRY(const int64_t deadline, ToFieldDeadline(call, call.args[2], kForm));
  ArgReader reader(call.args_from(3));
  FieldsClause fields(call, kFields);
  DeadlineConditions conditions;
  while (fields.Accept(reader) || conditions.Accept(reader)) {
  }
  KB_TRY(const Args names, fields.Finish(reader));
  // Valkey takes several, and logs them.
  if (conditions.count() > 1 && !IsReplayed(call))
    return Error("ERR Multiple condition flags specified");
  return ChangeDeadlines(call, hash, names, deadline, conditions);
}

// HPERSIST key FIELDS numfields field [field ...]
Status Persist(Call& call) {
  KB_TRY(auto hash, call.db.Edit<Hash>(call.key()));
  KB_TRY(const Args names, ToFieldList(call));
  return ChangeDeadlines(call, hash, names, kNever, {});
}

// HTTL key FIELDS numfields field [field ...], and its other forms. Unlike TTL, they round up.
template <const DeadlineForm& kForm>
Status TimeToLive(Call& call) {
  KB_TRY(const auto hash, call.db.Read<Hash>(call.key()));
  KB_TRY(const Args names, ToFieldList(call));
  const auto answer = [&](std::string_view name) -> int64_t {
    const auto field = hash ? hash->Find(name) : std::nullopt;
    if (!field) return kNoField;
    if (field->deadline == kNever) return kNoDeadline;
    const int64_t millis = field->deadline - (kForm.from_now ? call.now() : 0);
    return (millis + kForm.unit_millis - 1) / kForm.unit_millis;
  };
  call.reply.Array(names.size());
  for (const std::string_view name : names) call.reply.Integer(answer(name));
  return Ok();
}

constexpr KeySpec kEdited = Key(1, kRW | kUpdate);
constexpr KeySpec kRead = Key(1, kRO | kAccess);
constexpr EventSet kExpireEvents = {Event::kHexpire, Event::kHdel, Event::kDel};

// clang-format off
constexpr CommandRow kRows[] = {
    {"hexpire", Expire<kInSeconds>, -6, kWrite | kFast, {kEdited}, kExpireEvents,
     "Gives fields a deadline, in seconds from now.", 5},
    {"hpexpire", Expire<kInMillis>, -6, kWrite | kFast, {kEdited}, kExpireEvents,
     "Gives fields a deadline, in milliseconds from now.", 5},
    {"hexpireat", Expire<kAtSeconds>, -6, kWrite | kFast, {kEdited}, kExpireEvents,
     "Gives fields a deadline, as a Unix time in seconds.", 5},
    {"hpexpireat", Expire<kAtMillis>, -6, kWrite | kFast, {kEdited}, kExpireEvents,
     "Gives fields a deadline, as a Unix time in milliseconds.", 5},
    {"hpersist", Persist, -5, kWrite | kFast, {kEdited}, {Event::kHpersist},
     "Removes the deadlines of fields.", 4},
    {"httl", TimeToLive<kInSeconds>, -5, kReadOnly | kFast, {kRead}, {},
     "Gives the seconds that fields have left.", 4},
    {"hpttl", TimeToLive<kInMillis>, -5, kReadOnly | kFast, {kRead}, {},
     "Gives the milliseconds that fields have left.", 4},
    {"hexpiretime", TimeToLive<kAtSeconds>, -5, kReadOnly | kFast, {kRead}, {},
     "Gives the deadlines of fields, as Unix times in seconds.", 4},
    {"hpexpiretime", TimeToLive<kAtMillis>, -5, kReadOnly | kFast, {kRead}, {},
     "Gives the deadlines of fields, as Unix times in milliseconds.", 4},
};
// clang-format on

}  // namespace

void AddFieldDeadlineCommands(CommandTable& table) { table.Add(Group::kHash, kRows); }

}  // namespace keybell
