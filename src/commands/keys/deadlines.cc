#include "commands/deadline_argument.h"
#include "commands/deadline_conditions.h"
#include "commands/effects.h"
#include "commands/keys/commands.h"
#include "engine/call.h"

namespace keybell {
namespace {

Result<DeadlineConditions> ToConditions(Args args) {
  DeadlineConditions conditions;
  for (ArgReader reader(args); reader.more();) {
    if (!conditions.Accept(reader)) return Error("ERR Unsupported option {}", reader.Next());
  }
  if (conditions.if_none && conditions.count() > 1) {
    return Error("ERR NX and XX, GT or LT options at the same time are not compatible");
  }
  if (conditions.if_later && conditions.if_earlier) {
    return Error("ERR GT and LT options at the same time are not compatible");
  }
  return conditions;
}

// EXPIRE key seconds [NX | XX] [GT | LT], and likewise PEXPIRE, EXPIREAT and PEXPIREAT
template <const DeadlineForm& kForm>
Status Expire(Call& call) {
  KB_TRY(const DeadlineConditions conditions, ToConditions(call.args_from(3)));
  KB_TRY(const int64_t deadline, ToDeadline(call, call.args[2], kForm, INT64_MIN));
  KeyHandle key = call.db.Open(call.key());
  if (!key || !conditions.Allow(key.deadline(), deadline)) return call.reply.Integer(0);
  key.ExpireAt(deadline);
  LogDeadline(call, call.key(), key);
  return call.reply.Integer(1);
}

// TTL key, and likewise PTTL, EXPIRETIME and PEXPIRETIME
template <const DeadlineForm& kForm>
Status ReadDeadline(Call& call) {
  const Entry* entry = call.db.Inspect(call.key());
  if (entry == nullptr) return call.reply.Integer(-2);
  if (entry->deadline() == kNever) return call.reply.Integer(-1);
  return call.reply.Integer(FromDeadline(call, entry->deadline(), kForm));
}

// PERSIST key
Status Persist(Call& call) {
  KeyHandle key = call.db.Open(call.key());
  return call.reply.Integer(key && key.Persist() ? 1 : 0);
}

constexpr KeySpec kChanged = Key(1, kRW | kUpdate);
constexpr KeySpec kRead = Key(1, kRO | kAccess);
constexpr EventSet kExpireEvents = {Event::kExpire, Event::kDel};

// clang-format off
constexpr CommandRow kRows[] = {
    {"expire", Expire<kInSeconds>, -3, kWrite | kFast, {kChanged}, kExpireEvents,
     "Sets a key's deadline, in seconds from now."},
    {"pexpire", Expire<kInMillis>, -3, kWrite | kFast, {kChanged}, kExpireEvents,
     "Sets a key's deadline, in milliseconds from now."},
    {"expireat", Expire<kAtSeconds>, -3, kWrite | kFast, {kChanged}, kExpireEvents,
     "Sets a key's deadline, in Unix seconds."},
    {"pexpireat", Expire<kAtMillis>, -3, kWrite | kFast, {kChanged}, kExpireEvents,
     "Sets a key's deadline, in Unix milliseconds."},
    {"ttl", ReadDeadline<kInSeconds>, 2, kReadOnly | kFast, {kRead}, {},
     "Gives the seconds until a key's deadline."},
    {"pttl", ReadDeadline<kInMillis>, 2, kReadOnly | kFast, {kRead}, {},
     "Gives the milliseconds until a key's deadline."},
    {"expiretime", ReadDeadline<kAtSeconds>, 2, kReadOnly | kFast, {kRead}, {},
     "Gives a key's deadline, in Unix seconds."},
    {"pexpiretime", ReadDeadline<kAtMillis>, 2, kReadOnly | kFast, {kRead}, {},
     "Gives a key's deadline, in Unix milliseconds."},
    {"persist", Persist, 2, kWrite | kFast, {kChanged}, {Event::kPersist},
     "Removes a key's deadline."},
};
// clang-format on

}  // namespace

void AddKeyDeadlineCommands(CommandTable& table) { table.Add(Group::kGeneric, kRows); }

}  // namespace keybell
