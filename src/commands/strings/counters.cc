#include <cmath>

#include "commands/strings/commands.h"
#include "engine/call.h"
#include "types/string.h"

namespace keybell {
namespace {

[[gnu::flatten]] Status AddInteger(Call& call, int64_t increment) {
  KB_TRY(auto string, call.db.EditOrCreate<String>(call.key()));
  KB_TRY(int64_t value, string.is_new() ? 0 : ToInteger(string->view()));
  if (__builtin_add_overflow(value, increment, &value)) {
    return Error("ERR increment or decrement would overflow");
  }
  string->Assign(NumberText(value));
  string.Commit(Event::kIncrby);
  return call.reply.Integer(value);
}

// INCR key
Status Increment(Call& call) { return AddInteger(call, 1); }

// DECR key
Status Decrement(Call& call) { return AddInteger(call, -1); }

// INCRBY key increment
Status IncrementBy(Call& call) {
  KB_TRY(const int64_t increment, ToInteger(call.args[2]));
  return AddInteger(call, increment);
}

// DECRBY key decrement
Status DecrementBy(Call& call) {
  KB_TRY(const int64_t decrement, ToInteger(call.args[2]));
  if (decrement == INT64_MIN) return Error("ERR decrement would overflow");
  return AddInteger(call, -decrement);
}

// INCRBYFLOAT key increment
Status IncrementByFloat(Call& call) {
  KB_TRY(auto string, call.db.EditOrCreate<String>(call.key()));
  const auto value = string.is_new() ? 0 : ParseLongDouble(string->view());
  const auto increment = ParseLongDouble(call.args[2]);
  if (!value || !increment) return Error(kNotAFloat);
  const long double sum = *value + *increment;
  if (!std::isfinite(sum)) return Error("ERR increment would produce NaN or Infinity");
  string->Assign(FormatFixed(sum));
  string.Commit(Event::kIncrbyfloat);
  call.LogAs({"SET", call.key(), string->view(), "KEEPTTL"});
  return call.reply.Bulk(string->view());
}

constexpr uint32_t kFlags = kWrite | kDenyOom | kFast;
constexpr KeySpec kCounter = Key(1, kRW | kAccess | kUpdate);

// clang-format off
constexpr CommandRow kRows[] = {
    {"incr", Increment, 2, kFlags, {kCounter}, {Event::kIncrby},
     "Adds one to an integer."},
    {"decr", Decrement, 2, kFlags, {kCounter}, {Event::kIncrby},
     "Takes one from an integer."},
    {"incrby", IncrementBy, 3, kFlags, {kCounter}, {Event::kIncrby},
     "Adds an amount to an integer."},
    {"decrby", DecrementBy, 3, kFlags, {kCounter}, {Event::kIncrby},
     "Takes an amount from an integer."},
    {"incrbyfloat", IncrementByFloat, 3, kFlags, {kCounter}, {Event::kIncrbyfloat},
     "Adds to a number that may have a fraction."},
};
// clang-format on

}  // namespace

void AddCounterCommands(CommandTable& table) { table.Add(Group::kString, kRows); }

}  // namespace keybell
