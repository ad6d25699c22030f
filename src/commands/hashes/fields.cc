#include <cmath>
#include <string>

#include "commands/hashes/commands.h"
#include "commands/hashes/field_arguments.h"
#include "commands/hashes/field_effects.h"
#include "engine/call.h"
#include "types/hash.h"

namespace keybell {
namespace {

// HSET key field value [field value ...]
// HMSET key field value [field value ...]
template <bool kCountsNewFields>
Status SetFields(Call& call) {
  const Args pairs = call.args_from(2);
  if (pairs.size() % 2 != 0) return WrongArity(call.command.name);
  KB_TRY(auto hash, call.db.EditOrCreate<Hash>(call.key()));
  const size_t added = hash->PutAll(pairs);
  for (size_t i = 0; i < pairs.size(); i += 2) hash.Touched(pairs[i]);
  hash.Commit(Event::kHset);
  return kCountsNewFields ? call.reply.Integer(added) : call.reply.Ok();
}

// HSETNX key field value
Status SetIfAbsent(Call& call) {
  const std::string_view name = call.args[2];
  KB_TRY(auto hash, call.db.EditOrCreate<Hash>(call.key()));
  if (hash->Find(name)) return call.reply.Integer(0);
  hash->Put({name, call.args[3]});
  hash.Touched(name);
  hash.Commit(Event::kHset);
  return call.reply.Integer(1);
}

// A field that is missing counts as zero.
Field CounterIn(const Hash& hash, std::string_view name) {
  return hash.Find(name).value_or(Field{name, "0"});
}

// HINCRBY key field increment
Status Increment(Call& call) {
  const std::string_view name = call.args[2];
  KB_TRY(const int64_t increment, ToInteger(call.args[3]));
  KB_TRY(auto hash, call.db.EditOrCreate<Hash>(call.key()));
  const Field counter = CounterIn(*hash, name);
  KB_TRY(int64_t value, ToInteger(counter.value, "ERR hash value is not an integer"));
  if (__builtin_add_overflow(value, increment, &value)) {
    return Error("ERR increment or decrement would overflow");
  }
  const NumberText text(value);
  hash->Put({name, text, counter.deadline});
  hash.Touched(name);
  hash.Commit(Event::kHincrby);
  if (counter.deadline != kNever) LogFields(call, Words{name, text}, counter.deadline);
  return call.reply.Integer(value);
}

// HINCRBYFLOAT key field increment
Status IncrementByFloat(Call& call) {
  const std::string_view name = call.args[2];
  const auto increment = ParseLongDouble(call.args[3]);
  if (!increment) return Error(kNotAFloat);
  if (!std::isfinite(*increment)) return Error("ERR value is NaN or Infinity");
  KB_TRY(auto hash, call.db.EditOrCreate<Hash>(call.key()));
  const Field counter = CounterIn(*hash, name);
  const auto value = ParseLongDouble(counter.value);
  if (!value) return Error("ERR hash value is not a float");
  const long double sum = *value + *increment;
  if (!std::isfinite(sum)) return Error("ERR increment would produce NaN or Infinity");
  const std::string text = FormatFixed(sum);
  hash->Put({name, text, counter.deadline});
  hash.Touched(name);
  hash.Commit(Event::kHincrbyfloat);
  LogFields(call, Words{name, text}, counter.deadline);
  return call.reply.Bulk(text);
}

// HDEL key field [field ...]
Status Delete(Call& call) {
  KB_TRY(auto hash, call.db.Edit<Hash>(call.key()));
  int64_t deleted = 0;
  for (const std::string_view name : call.args_from(2)) {
    if (!hash->Erase(name)) continue;
    hash.Touched(name);
    ++deleted;
  }
  if (deleted > 0) hash.Commit(Event::kHdel);
  return call.reply.Integer(deleted);
}

// HGETDEL key FIELDS numfields field [field ...]
Status GetAndDelete(Call& call) {
  KB_TRY(auto hash, call.db.Edit<Hash>(call.key()));
  KB_TRY(const Args names, ToFieldList(call));
  const size_t size_before = hash->size();
  call.reply.Array(names.size());
  for (const std::string_view name : names) {
    call.reply.BulkOrNull(hash->Get(name));
    if (hash->Erase(name)) hash.Touched(name);
  }
  if (hash->size() < size_before) hash.Commit(Event::kHdel);
  return Ok();
}

// HGET key field
Status Get(Call& call) {
  KB_TRY(const auto hash, call.db.Read<Hash>(call.key()));
  return call.reply.BulkOrNull(hash ? hash->Get(call.args[2]) : std::nullopt);
}

// HMGET key field [field ...]
Status GetSeveral(Call& call) {
  KB_TRY(const auto hash, call.db.Read<Hash>(call.key()));
  const Args names = call.args_from(2);
  call.reply.Array(names.size());
  hash.value_or(Hash()).GetEach(names, [&](auto value) { call.reply.BulkOrNull(value); });
  return Ok();
}

// HEXISTS key field
Status Exists(Call& call) {
  KB_TRY(const auto hash, call.db.Read<Hash>(call.key()));
  return call.reply.Integer(hash && hash->Find(call.args[2]));
}

// HSTRLEN key field
Status ValueLength(Call& call) {
  KB_TRY(const auto hash, call.db.Read<Hash>(call.key()));
  return call.reply.Integer(hash ? hash->Get(call.args[2]).value_or("").size() : 0);
}

// HLEN key
Status Count(Call& call) {
  KB_TRY(const auto hash, call.db.Read<Hash>(call.key()));
  return call.reply.Integer(hash ? hash->size() : 0);
}

constexpr uint32_t kGrows = kWrite | kDenyOom | kFast;
constexpr uint32_t kReads = kReadOnly | kFast;

// clang-format off
constexpr CommandRow kRows[] = {
    {"hset", SetFields<true>, -4, kGrows, {Key(1, kRW | kUpdate)}, {Event::kHset},
     "Sets fields of a hash, and counts the new ones.", 2},
    {"hmset", SetFields<false>, -4, kGrows, {Key(1, kRW | kUpdate)}, {Event::kHset},
     "Sets fields of a hash.", 2},
    {"hsetnx", SetIfAbsent, 4, kGrows, {Key(1, kRW | kInsert)}, {Event::kHset},
     "Sets a field that a hash does not have yet.", 2},
    {"hincrby", Increment, 4, kGrows, {Key(1, kRW | kAccess | kUpdate)}, {Event::kHincrby},
     "Adds an amount to the integer in a field.", 2},
    {"hincrbyfloat", IncrementByFloat, 4, kGrows, {Key(1, kRW | kAccess | kUpdate)},
     {Event::kHincrbyfloat},
     "Adds to the number in a field, which may have a fraction.", 2},
    {"hdel", Delete, -3, kWrite | kFast, {Key(1, kRW | kDelete)}, {Event::kHdel, Event::kDel},
     "Deletes fields of a hash.", 2},
    {"hgetdel", GetAndDelete, -5, kWrite | kFast, {Key(1, kRW | kAccess | kDelete)},
     {Event::kHdel, Event::kDel},
     "Gives the values of fields, and deletes them.", 4},
    {"hget", Get, 3, kReads, {Key(1, kRO | kAccess)}, {},
     "Gives the value of a field.", 2},
    {"hmget", GetSeveral, -3, kReads, {Key(1, kRO | kAccess)}, {},
     "Gives the values of several fields.", 2},
    {"hexists", Exists, 3, kReads, {Key(1, kRO)}, {},
     "Says whether a hash has a field.", 2},
    {"hstrlen", ValueLength, 3, kReads, {Key(1, kRO)}, {},
     "Counts the bytes of a field's value.", 2},
    {"hlen", Count, 2, kReads, {Key(1, kRO)}, {},
     "Counts a hash's fields."},
};
// clang-format on

}  // namespace

void AddFieldCommands(CommandTable& table) { table.Add(Group::kHash, kRows); }

}  // namespace keybell
