#include "engine/acl/acl.h"
#include "engine/admin/admin.h"
#include "engine/admin/client_description.h"
#include "engine/blocking.h"
#include "engine/connection_commands.h"

namespace keybell {
namespace {

enum class ClientType : uint8_t { kNormal, kSubscriber, kPrimary, kReplica };

Result<ClientType> ToClientType(std::string_view name) {
  const std::string lower = ToLower(name);
  if (lower == "normal") return ClientType::kNormal;
  if (lower == "pubsub") return ClientType::kSubscriber;
  if (lower == "master") return ClientType::kPrimary;
  if (lower == "replica" || lower == "slave") return ClientType::kReplica;
  return Error("ERR Unknown client type '{}'", name);
}

ClientType TypeOf(const Client& client) {
  if (client.role == Client::Role::kPrimary) return ClientType::kPrimary;
  if (client.role == Client::Role::kReplica) return ClientType::kReplica;
  return client.subscribed ? ClientType::kSubscriber : ClientType::kNormal;
}

// Chooses the clients that meet all conditions.
struct ClientFilter {
  Status Read(const Call& call) {
    spared = &call.client;
    ArgReader reader(call.args_from(2));
    while (reader.more()) {
      if (reader.Accept("id", 1)) {
        KB_TRY(id,
               ToIntegerIn(reader.Next(), 1, INT64_MAX, "ERR client-id should be greater than 0"));
      } else if (reader.Accept("type", 1)) {
        KB_TRY(type, ToClientType(reader.Next()));
      } else if (reader.Accept("addr", 1)) {
        address = reader.Next();
      } else if (reader.Accept("laddr", 1)) {
        local_address = reader.Next();
      } else if (reader.Accept("maxage", 1)) {
        min_age_seconds = reader.Integer("ERR maxage is not an integer or out of range");
        if (min_age_seconds <= 0) reader.Fail("ERR maxage should be greater than 0");
      } else if (reader.Accept("user", 1)) {
        const std::string_view name = reader.Next();
        user = call.engine.acl().users().Find(name);
        if (user == nullptr) return Error("ERR No such user '{}'", name);
      } else if (reader.Accept("skipme", 1)) {
        spared = reader.Accept("no") ? nullptr : &call.client;
        if (spared != nullptr && !reader.Accept("yes")) reader.Fail();
      } else {
        reader.Fail();
      }
    }
    return reader.Finish();
  }

  std::vector<Client*> Choose(Engine& engine) const {
    const int64_t now = engine.clock().SteadyMicros();
    std::vector<Client*> chosen;
    for (auto& [client_id, client] : engine.clients().all()) {
      if (client.state != Client::State::kDropped && &client != spared &&
          (!id || id == client_id) && (!type || type == TypeOf(client)) &&
          (user == nullptr || user == client.user) &&
          (!address || address == client.peer.address) &&
          (!local_address || local_address == client.peer.local_address) &&
          (now - client.connected_at) / kMicrosPerSecond >= min_age_seconds) {
        chosen.push_back(&client);
      }
    }
    return chosen;
  }

  std::optional<uint64_t> id;
  std::optional<ClientType> type;
  std::optional<std::string_view> address;
  std::optional<std::string_view> local_address;
  const User* user = nullptr;
  int64_t min_age_seconds = 0;
  const Client* spared = nullptr;
};

// CLIENT ID
Status Id(Call& call) { return call.reply.Integer(static_cast<int64_t>(call.client.id)); }

// CLIENT GETNAME
Status GetName(Call& call) {
  return call.client.name.empty() ? call.reply.Null() : call.reply.Bulk(call.client.name);
}

// CLIENT SETNAME name
Status SetName(Call& call) {
  KB_TRY(CheckClientLabel(call.args[2]));
  call.client.name = call.args[2];
  return call.reply.Ok();
}

// CLIENT SETINFO <LIB-NAME name | LIB-VER version>
Status SetInfo(Call& call) {
  const std::string_view attribute = call.args[2];
  const bool is_name = EqualsIgnoringCase(attribute, "lib-name");
  if (!is_name && !EqualsIgnoringCase(attribute, "lib-ver")) {
    return Error("ERR Unrecognized option '{}'", attribute);
  }
  KB_TRY(CheckClientLabel(call.args[3], attribute));
  (is_name ? call.client.library_name : call.client.library_version) = call.args[3];
  return call.reply.Ok();
}

// CLIENT INFO
Status DescribeSelf(Call& call) {
  return call.reply.Verbatim(DescribeClient(call.client, call.engine.clock().SteadyMicros()));
}

// CLIENT LIST [TYPE <NORMAL | MASTER | REPLICA | PUBSUB> | ID id [id ...]]
Status List(Call& call) {
  std::vector<Client*> clients;
  ArgReader reader(call.args_from(2));
  if (reader.Accept("id", 1)) {
    for (const std::string_view word : reader.rest()) {
      KB_TRY(const int64_t id, ToInteger(word, "ERR Invalid client ID"));
      Client* client = call.engine.clients().Find(id);
      if (client != nullptr && client->state != Client::State::kDropped) clients.push_back(client);
    }
  } else {
    ClientFilter filter;
    if (call.args.size() == 4 && reader.Accept("type")) {
      KB_TRY(filter.type, ToClientType(reader.Next()));
    }
    KB_TRY(reader.Finish());
    clients = filter.Choose(call.engine);
  }
  const int64_t now = call.engine.clock().SteadyMicros();
  std::string text;
  for (const Client* client : clients) {
    text += DescribeClient(*client, now);
    if (text.size() > call.max_string_size()) {
      return Error("ERR the list of clients exceeds proto-max-bulk-len");
    }
  }
  return call.reply.Verbatim(text);
}

// CLIENT KILL address
// CLIENT KILL [ID id] [TYPE type] [USER name] [ADDR address] [LADDR address] [SKIPME <YES | NO>]
//             [MAXAGE seconds]
Status Kill(Call& call) {
  ClientFilter filter;
  const bool by_address_alone = call.args.size() == 3;
  if (by_address_alone) {
    filter.address = call.args[2];
  } else {
    KB_TRY(filter.Read(call));
  }
  Clients& clients = call.engine.clients();
  const std::vector<Client*> chosen = filter.Choose(call.engine);
  for (Client* client : chosen) {
    if (client == &call.client) {
      clients.Finish(*client);
    } else {
      clients.Reset(*client);  // the very next command must not find it waiting or subscribed
      clients.Drop(*client);
    }
  }
  if (!by_address_alone) return call.reply.Integer(chosen.size());
  if (chosen.empty()) return Error("ERR No such client");
  return call.reply.Ok();
}

// CLIENT UNBLOCK id [TIMEOUT | ERROR]
Status Unblock(Call& call) {
  if (call.args.size() > 4) return UnknownUse("CLIENT", call.args[1]);
  Status ending;
  if (ArgReader reader(call.args_from(3)); reader.Accept("error")) {
    ending = Error("UNBLOCKED client unblocked via CLIENT UNBLOCK");
  } else if (reader.more() && !reader.Accept("timeout")) {
    return Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
  }
  KB_TRY(const int64_t id, ToInteger(call.args[2]));
  Client* client = call.engine.clients().Find(id);
  if (client == nullptr || !Blocking::IsInterruptible(*client)) return call.reply.Integer(0);
  call.engine.blocking().Unblock(*client, ending);
  return call.reply.Integer(1);
}

constexpr uint32_t kOwn = kNoScript | kLoading | kStale;
constexpr uint32_t kOfOthers = kOwn | kAdmin;

// clang-format off
constexpr CommandRow kRows[] = {
    {"client", nullptr, -2, 0, {}, {},
     "Looks at connections, and manages them."},
    {"client|id", Id, 2, kOwn, {}, {},
     "Gives the connection's number."},
    {"client|getname", GetName, 2, kOwn, {}, {},
     "Gives the connection's name."},
    {"client|setname", SetName, 3, kOwn, {}, {},
     "Names the connection."},
    {"client|setinfo", SetInfo, 4, kOwn, {}, {},
     "Notes the name or version of the client's library."},
    {"client|info", DescribeSelf, 2, kOwn, {}, {},
     "Describes this connection."},
    {"client|list", List, -2, kOfOthers, {}, {},
     "Describes connections: all, or those of a TYPE or with an ID."},
    {"client|kill", Kill, -3, kOfOthers, {}, {},
     "Closes connections, chosen by ID, TYPE, USER, ADDR, LADDR or MAXAGE."},
    {"client|unblock", Unblock, -3, kOfOthers, {}, {},
     "Ends a blocked connection's wait, with a TIMEOUT or an ERROR."},
};
// clang-format on

}  // namespace

void AddClientCommands(CommandTable& table) { table.Add(Group::kConnection, kRows); }

}  // namespace keybell
