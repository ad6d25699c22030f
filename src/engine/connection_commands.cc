#include "engine/connection_commands.h"

#include <algorithm>

#include "base/version.h"
#include "engine/acl/acl.h"
#include "engine/admin/admin.h"
#include "engine/engine.h"

namespace keybell {
namespace {

Status LogIn(const Call& call, std::string_view user, std::string_view password) {
  return call.engine.acl().LogIn(call.client, user, password, call.args[0]);
}

// AUTH [username] password
Status Auth(Call& call) {
  if (call.args.size() > 3) return Error(kSyntaxError);
  const bool has_user = call.args.size() == 3;
  if (!has_user && call.engine.acl().users().default_user().needs_no_password) {
    return Error(
        "ERR AUTH <password> called without any password configured for the default user. Are you "
        "sure your configuration is correct?");
  }
  KB_TRY(LogIn(call, has_user ? call.args[1] : kDefaultUser, call.args.back()));
  return call.reply.Ok();
}

Status Greet(Client& client, const Keyspace& keyspace) {
  Reply reply = client.reply();
  reply.Map(7);
  reply.Bulk("server");
  reply.Bulk("redis");
  reply.Bulk("version");
  reply.Bulk(kRedisVersion);
  reply.Bulk("proto");
  reply.Integer(static_cast<int>(client.protocol));
  reply.Bulk("id");
  reply.Integer(static_cast<int64_t>(client.id));
  reply.Bulk("mode");
  reply.Bulk(keyspace.by_slot() ? "cluster" : "standalone");
  reply.Bulk("role");
  reply.Bulk(keyspace.IsPausedFor(Keyspace::Pause::kReplica) ? "replica" : "master");
  reply.Bulk("modules");
  return ReplyModules(reply);
}

// HELLO [version [AUTH username password] [SETNAME name]]
Status Hello(Call& call) {
  ArgReader reader(call.args_from(1));
  Protocol protocol = call.client.protocol;
  if (reader.more()) {
    KB_TRY(const int64_t version,
           ToInteger(reader.Next(), "ERR Protocol version is not an integer or out of range"));
    if (version != 2 && version != 3) return Error("NOPROTO unsupported protocol version");
    protocol = static_cast<Protocol>(version);
  }
  Args login;
  std::optional<std::string_view> name;
  while (reader.more()) {
    if (reader.Accept("auth", 2)) {
      login = reader.Next(2);
    } else if (reader.Accept("setname", 1)) {
      name = reader.Next();
      KB_TRY(CheckClientLabel(*name));
    } else {
      return Error("ERR Syntax error in HELLO option '{}'", reader.Next().substr(0, kLongestEcho));
    }
  }

  if (!login.empty()) KB_TRY(LogIn(call, login[0], login[1]));
  if (!call.engine.clients().MayRunCommands(call.client)) {
    return Error(
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO "
        "<proto> AUTH <user> <pass> option can be used to authenticate the client and select the "
        "RESP protocol version at the same time");
  }
  if (name) call.client.name = *name;
  call.client.protocol = protocol;
  return Greet(call.client, call.engine.keyspace());
}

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

// ECHO message
Status Echo(Call& call) {
  const std::string_view message = call.args[1];
  SharedBlock block = call.HandOver(message);
  return block ? call.reply.Bulk(std::move(block), message) : call.reply.Bulk(message);
}

// RESET
Status Reset(Call& call) {
  call.engine.clients().Reset(call.client);
  return call.reply.Simple("RESET");
}

// QUIT
Status Quit(Call& call) {
  call.engine.clients().Finish(call.client);
  return call.reply.Ok();
}

constexpr uint32_t kAlwaysOpen = kNoScript | kLoading | kStale | kFast | kNoAuth | kAllowBusy;

// clang-format off
constexpr CommandRow kRows[] = {
    {"hello", Hello, -1, kAlwaysOpen, {}, {},
     "Chooses the protocol, and can log in and name the connection."},
    {"auth", Auth, -2, kAlwaysOpen, {}, {},
     "Logs in."},
    {"ping", Ping, -1, kFast | kWhileSubscribed, {}, {},
     "Answers, to show that the connection works."},
    {"echo", Echo, 2, kLoading | kStale | kFast, {}, {},
     "Repeats a message."},
    {"reset", Reset, 1, kAlwaysOpen | kWhileSubscribed | kNeverQueued, {}, {},
     "Makes the connection as it was when it opened."},
    {"quit", Quit, -1, kAlwaysOpen | kWhileSubscribed | kNeverQueued, {}, {},
     "Closes the connection once its replies are sent."},
};
// clang-format on

}  // namespace

Status CheckClientLabel(std::string_view label, std::string_view what) {
  constexpr size_t kLongest = kKiB;
  if (label.size() > kLongest)
    return Error("ERR {} cannot be longer than {} bytes.", what, kLongest);
  if (std::ranges::all_of(label, [](char c) { return c >= '!' && c <= '~'; })) return Ok();
  return Error("ERR {} cannot contain spaces, newlines or special characters.", what);
}

void AddConnectionCommands(CommandTable& table) { table.Add(Group::kConnection, kRows); }

}  // namespace keybell
