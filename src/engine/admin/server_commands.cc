#include "base/log.h"
#include "base/version.h"
#include "engine/admin/admin.h"

namespace keybell {
namespace {

// INFO [section ...]
Status Report(Call& call) {
  return call.reply.Verbatim(call.engine.info().Render(call.args_from(1)));
}

// TIME
Status Time(Call& call) {
  const int64_t micros = call.engine.keyspace().now_micros();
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
