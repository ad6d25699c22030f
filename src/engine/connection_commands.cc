#include "engine/connection_commands.h"

#include "engine/engine.h"

namespace keybell {
namespace {

// PING [message]
Status Ping(Call& call) {
  if (call.args.size() > 2) return WrongArity(call.command.name);
  const bool has_message = call.args.size() == 2;
  if (call.client.subscribed && !call.reply.resp3()) {
    call.reply.Array(2);
    call.reply.Bulk("pong");
    return call.reply.Bulk(has_message ? call.args[1] : "");
  }
  return has_message ? call.reply.Bulk(call.args[1]) : call.reply.Encoded("+PONG\r\n");
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"ping", Ping, -1, kFast | kWhileSubscribed, {}, {},
     "Answers, to show that the connection works."},
};
// clang-format on

}  // namespace

void AddConnectionCommands(CommandTable& table) { table.Add(Group::kConnection, kRows); }

}  // namespace keybell
