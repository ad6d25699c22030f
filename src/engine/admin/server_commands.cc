#include <algorithm>
#include <string>

#include "base/log.h"
#include "base/numbers.h"
#include "base/version.h"
#include "engine/admin/admin.h"

namespace keybell {
namespace {

// INFO [section ...]
Status Report(Call& call) {
  return call.reply.Verbatim(call.engine.info().Render(call.args_from(1)));
}

// As in Redis, a script sees one time until it is busy. It may be waiting for time to pass, so that
// also goes for one that is never to be busy.
int64_t TimeInScript(Engine& engine) {
  constexpr int64_t kLongestStandstillMillis = 5000;
  const int64_t start = engine.keyspace().now_micros();
  const int64_t now = engine.clock().WallMicros();
  if (now - start < kMicrosPerMilli) return start;
  const std::string setting = engine.settings().Find("busy-reply-threshold")->value.get();
  const int64_t busy_millis = ParseInteger(setting).value_or(0);
  const int64_t standstill =
      std::min(busy_millis > 0 ? busy_millis : kNever, kLongestStandstillMillis);
  return (now - start) / kMicrosPerMilli < standstill ? start : now;
}

// TIME
Status Time(Call& call) {
  const int64_t micros = call.client.caller != nullptr ? TimeInScript(call.engine)
                                                       : call.engine.keyspace().now_micros();
  call.reply.Array(2);
  call.reply.Bulk(NumberText(micros / kMicrosPerSecond));
  return call.reply.Bulk(NumberText(micros % kMicrosPerSecond));
}

// LOLWUT [VERSION version]
Status DrawBell(Call& call) {
  constexpr std::string_view kBell = R"(     o-=
    .-.
   /   \
  |     |
 /_______\
     O
)";
  ArgReader reader(call.args_from(1));
  if (reader.Accept("version", 1) && !ParseInteger(reader.Next())) return Error(kNotAnInteger);
  return call.reply.Verbatim(fmt::format("{}Keybell {}, standing in for Redis ver. {}\n", kBell,
                                         Version(), kRedisVersion));
}

// SHUTDOWN [NOSAVE | SAVE] [NOW] [FORCE] [ABORT]
Status Shutdown(Call& call) {
  bool save = false;
  bool no_save = false;
  bool now = false;
  bool force = false;
  bool abort = false;
  ArgReader reader(call.args_from(1));
  while (reader.more()) {
    if (reader.Accept("save")) {
      save = true;
    } else if (reader.Accept("nosave")) {
      no_save = true;
    } else if (reader.Accept("now")) {
      now = true;
    } else if (reader.Accept("force")) {
      force = true;
    } else if (reader.Accept("abort")) {
      abort = true;
    } else {
      return Error(kSyntaxError);
    }
  }
  if ((save && no_save) || (abort && (save || no_save || now || force))) return Error(kSyntaxError);
  if (abort)
    return call.engine.AbortStop() ? call.reply.Ok() : Error("ERR No shutdown in progress.");

  Log(LogLevel::kNotice, "Received SHUTDOWN from {}, stopping", call.client.peer.address);
  const StopRequest request{save || no_save ? std::optional(save) : std::nullopt, force, 0, now};
  if (!call.engine.Stop(request).ok()) return Error("ERR Errors trying to SHUTDOWN. Check logs.");
  if (!call.engine.stopping()) return call.Block({.interruptible = false});
  call.engine.clients().Finish(call.client);  // the closing is the answer
  return Ok();
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"info", Report, -1, kLoading | kStale | kDangerous, {}, {},
     "Gives the server's figures."},
    {"time", Time, 1, kLoading | kStale | kFast, {}, {},
     "Gives the server's time, in seconds and microseconds."},
    {"lolwut", DrawBell, -1, kReadOnly | kFast, {}, {},
     "Draws a bell, and gives the version."},
    {"shutdown", Shutdown, -1, kAdmin | kNoScript | kLoading | kStale | kNoMulti | kAllowBusy, {}, {},
     "Stops the server."},
};
// clang-format on

}  // namespace

void AddServerCommands(CommandTable& table) { table.Add(Group::kServer, kRows); }

}  // namespace keybell
