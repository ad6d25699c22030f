#include <algorithm>
#include <cmath>
#include <ctime>

#include "base/log.h"
#include "engine/admin/admin.h"
#include "engine/admin/digest.h"
#include "engine/config/config.h"

namespace keybell {
namespace {

constexpr std::string_view kSetting = "enable-debug-command";

// DEBUG SLEEP seconds
Status Sleep(Call& call) {
  constexpr double kLongestSeconds = 86400;
  KB_TRY(const double asked, ToDouble(call.args[2]));
  double seconds = 0;
  const double fraction = std::modf(std::clamp(asked, 0.0, kLongestSeconds), &seconds);
  timespec left{static_cast<time_t>(seconds), static_cast<long>(fraction * 1e9)};
  nanosleep(&left, nullptr);  // a signal cuts it short, so that the server can be stopped
  return call.reply.Ok();
}

// DEBUG ERROR text
Status Fail(Call& call) { return call.args[2].empty() ? Error("ERR") : Error(call.args[2]); }

// DEBUG LOG text
Status WriteToLog(Call& call) {
  Log(LogLevel::kWarning, "DEBUG LOG: {}", call.args[2]);
  return call.reply.Ok();
}

// DEBUG DIGEST
Status DigestAll(Call& call) { return call.reply.Simple(DigestOf(call.engine.keyspace())); }

// DEBUG DIGEST-VALUE [key ...]
Status DigestValues(Call& call) {
  call.reply.Array(call.args.size() - 2);
  for (const std::string_view key : call.args_from(2))
    call.reply.Simple(DigestOf(call.db.Peek(key)));
  return Ok();
}

// DEBUG PROTOCOL type
// Clients' own tests expect these very values.
Status ShowType(Call& call) {
  Reply& reply = call.reply;
  const std::string type = ToLower(call.args[2]);
  if (type == "string") return reply.Bulk("Hello World");
  if (type == "integer") return reply.Integer(12345);
  if (type == "double") return reply.Double(3.141);
  if (type == "null") return reply.Null();
  if (type == "true" || type == "false") return reply.Boolean(type == "true");
  if (type == "verbatim") return reply.Verbatim("This is a verbatim\nstring");
  if (type == "bignum") {
    constexpr std::string_view kDigits = "1234567999999999999999999999999999999";
    return reply.resp3() ? reply.Encoded(fmt::format("({}\r\n", kDigits)) : reply.Bulk(kDigits);
  }
  if (type == "array" || type == "set" || type == "map") {
    type == "array" ? reply.Array(3) : type == "set" ? reply.Set(3) : reply.Map(3);
    for (int i = 0; i < 3; ++i) {
      reply.Integer(i);
      if (type == "map") reply.Boolean(i == 1);
    }
    return Ok();
  }
  if (type == "attrib") {
    if (reply.resp3())
      reply.Encoded("|1\r\n$14\r\nkey-popularity\r\n*2\r\n$7\r\nkey:123\r\n:90\r\n");
    return reply.Bulk("Some real reply following the attribute");
  }
  if (type == "push") {
    if (!reply.resp3()) return Error("ERR RESP2 is not supported by this command");
    Reply push = call.engine.clients().PushTo(call.client);
    push.Push(2);
    push.Bulk("server-cpu-usage");
    push.Integer(42);
    return reply.Bulk("Some real reply following the push reply");
  }
  return Error(
      "ERR Wrong protocol type name. Please use one of the following: "
      "string|integer|double|bignum|null|array|set|map|attrib|push|verbatim|true|false");
}

Status Help(Call& call);

// Redis has no rows for these in its command table, so neither does Keybell.
struct Subcommand {
  std::string_view name;
  std::string_view syntax;
  int arguments;  // -1 is any number
  Handler handler;
  std::string_view summary;
};

constexpr Subcommand kSubcommands[] = {
    {"SLEEP", " seconds", 1, Sleep, "Makes all clients wait."},
    {"DIGEST", "", 0, DigestAll, "Gives a checksum of all data, to compare two Keybells by."},
    {"DIGEST-VALUE", " [key...]", -1, DigestValues, "Gives a checksum of each key's value."},
    {"ERROR", " text", 1, Fail, "Answers with that error."},
    {"LOG", " text", 1, WriteToLog, "Writes a line to the server's log."},
    {"PROTOCOL", " type", 1, ShowType, "Answers with a sample of one of RESP3's types."},
    {"HELP", "", 0, Help, "Lists the subcommands."},
};

Status Help(Call& call) {
  call.reply.Array(1 + 2 * std::size(kSubcommands));
  call.reply.Simple("DEBUG <subcommand> [<argument> ...], one of:");
  for (const Subcommand& each : kSubcommands) {
    call.reply.Simple(fmt::format("{}{}", each.name, each.syntax));
    call.reply.Simple(fmt::format("    {}", each.summary));
  }
  return Ok();
}

Status Debug(Call& call) {
  if (!IsOpenTo(call.engine.settings(), kSetting, call.client)) {
    return Error(
        "ERR DEBUG command not allowed. If the enable-debug-command option is set to \"local\", "
        "you can run it from a local connection, otherwise you need to set this option in the "
        "configuration file, and then restart the server.");
  }
  for (const Subcommand& each : kSubcommands) {
    const bool fits = each.arguments < 0 || each.arguments == std::ssize(call.args) - 2;
    if (fits && EqualsIgnoringCase(each.name, call.args[1])) return each.handler(call);
  }
  return UnknownUse("DEBUG", call.args[1]);
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"debug", Debug, -2, kAdmin | kNoScript | kLoading | kStale, {}, {},
     "Serves tests, if enable-debug-command allows it; see DEBUG HELP."},
};
// clang-format on

}  // namespace

void AddDebugCommand(Engine& engine) {
  engine.commands().Add(Group::kServer, kRows);
  engine.settings().Add({kSetting, OpennessValue(),
                         "Which clients may run DEBUG: no, yes, or local for those on this host.",
                         kFixed});
}

}  // namespace keybell
