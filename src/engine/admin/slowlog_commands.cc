#include <algorithm>

#include "engine/admin/admin.h"
#include "engine/statistics/statistics.h"

namespace keybell {
namespace {

SlowLog& LogOf(const Call& call) { return call.engine.statistics().slow_log; }

// SLOWLOG GET [count]
Status Get(Call& call) {
  if (call.args.size() > 3) return UnknownUse("SLOWLOG", call.args[1]);
  size_t count = 10;
  if (call.args.size() == 3) {
    KB_TRY(const int64_t asked, ToIntegerIn(call.args[2], -1, INT64_MAX,
                                            "ERR count should be greater than or equal to -1"));
    count = asked < 0 ? SIZE_MAX : static_cast<size_t>(asked);
  }
  const auto& items = LogOf(call).items();
  count = std::min(count, items.size());
  call.reply.Array(count);
  for (size_t i = 0; i < count; ++i) {
    const SlowLog::Item& item = items[i];
    call.reply.Array(6);
    call.reply.Integer(item.id);
    call.reply.Integer(item.unix_seconds);
    call.reply.Integer(item.micros);
    call.reply.BulkArray(item.words);
    call.reply.Bulk(item.client_address);
    call.reply.Bulk(item.client_name);
  }
  return Ok();
}

// SLOWLOG LEN
Status Count(Call& call) { return call.reply.Integer(LogOf(call).items().size()); }

// SLOWLOG RESET
Status Reset(Call& call) {
  LogOf(call).Clear();
  return call.reply.Ok();
}

constexpr uint32_t kFlags = kAdmin | kLoading | kStale;

// clang-format off
constexpr CommandRow kRows[] = {
    {"slowlog", nullptr, -2, 0, {}, {},
     "Tells which commands took long."},
    {"slowlog|get", Get, -2, kFlags, {}, {},
     "Gives the latest slow commands: 10, that many, or with -1 all."},
    {"slowlog|len", Count, 2, kFlags, {}, {},
     "Counts the slow commands that are kept."},
    {"slowlog|reset", Reset, 2, kFlags, {}, {},
     "Forgets the slow commands."},
};
// clang-format on

}  // namespace

void AddSlowLogCommands(CommandTable& table) { table.Add(Group::kServer, kRows); }

}  // namespace keybell
