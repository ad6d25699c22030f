#include "replication/commands.h"

#include <algorithm>

#include "base/log.h"
#include "replication/replication.h"

namespace keybell {
namespace {

Replication& ReplicationOf(const Call& call) {
  return *static_cast<Replication*>(call.command.owner);
}

// REPLICAOF <host port | NO ONE>
Status ReplicaOf(Call& call) {
  Replication& replication = ReplicationOf(call);
  KB_TRY(replication.CheckUnsupervised("REPLICAOF"));
  if (replication.handover().failing_over()) {
    return Error("ERR REPLICAOF not allowed while failing over.");
  }
  const auto primary = ParsePrimary(call.args[1], call.args[2]);
  if (!primary.ok()) return Error("ERR {}", primary.message());
  if (*primary && call.client.role == Client::Role::kReplica) {
    return Error("ERR Command is not valid when client is a replica.");
  }
  if (*primary == replication.options().primary && !replication.link().halted()) {
    return *primary ? call.reply.Simple("OK Already connected to specified master")
                    : call.reply.Ok();
  }
  Log(LogLevel::kNotice, "Received REPLICAOF from {}", call.client.peer.address);
  *primary ? replication.Follow(**primary) : replication.Promote();
  return call.reply.Ok();
}

// ROLE
Status Role(Call& call) {
  Replication& replication = ReplicationOf(call);
  call.engine.journal().Deliver();
  const auto offset = static_cast<int64_t>(replication.history().offset());
  if (const auto& primary = replication.options().primary) {
    call.reply.Array(5);
    call.reply.Bulk("slave");
    call.reply.Bulk(primary->host);
    call.reply.Integer(primary->port);
    call.reply.Bulk(replication.link().state_name());
    return call.reply.Integer(replication.link().up() ? offset : -1);
  }
  std::vector<Replica*> online = replication.replicas().all();
  std::erase_if(online,
                [](const Replica* replica) { return replica->state != Replica::State::kOnline; });
  call.reply.Array(3);
  call.reply.Bulk("master");
  call.reply.Integer(offset);
  call.reply.Array(online.size());
  for (const Replica* replica : online) {
    call.reply.Array(3);
    call.reply.Bulk(replica->host);
    call.reply.Bulk(NumberText(replica->port));
    call.reply.Bulk(NumberText(std::max<int64_t>(replica->applied, 0)));
  }
  return Ok();
}

Status Attach(Call& call, std::string_view id, int64_t offset, bool acknowledges) {
  Replication& replication = ReplicationOf(call);
  if (replication.handover().failing_over()) {
    return Error("NOMASTERLINK Can't SYNC while failing over");
  }
  if (replication.is_replica() && !replication.link().up()) {
    return Error("NOMASTERLINK Can't SYNC while not connected with my master");
  }
  Replica& replica = replication.replicas().Of(call.client);
  if (!replica.wants.keys && !replica.snapshot_only) {
    return Error("ERR Filtering of the RDB is only allowed with rdb-only");
  }
  replica.acknowledges = acknowledges;
  replication.replicas().Attach(replica, id, offset);
  return Ok();
}

// SYNC
Status Sync(Call& call) {
  return call.client.role == Client::Role::kReplica ? Ok() : Attach(call, "?", -1, false);
}

// PSYNC id next-offset [FAILOVER]
Status PartialSync(Call& call) {
  if (call.client.role == Client::Role::kReplica) return Ok();
  Replication& replication = ReplicationOf(call);
  KB_TRY(const int64_t next, ToInteger(call.args[2]));
  if (call.args.size() > 3 && EqualsIgnoringCase(call.args[3], "failover")) {
    KB_TRY(replication.CheckUnsupervised("FAILOVER"));
    if (!replication.is_replica()) return Error("ERR PSYNC FAILOVER can't be sent to a master.");
    if (call.args[1] != replication.history().id() || replication.handover().failing_over()) {
      return Error("ERR PSYNC FAILOVER replid must match my replid.");
    }
    Log(LogLevel::kNotice, "The primary hands over to this server");
    replication.Promote();
  }
  return Attach(call, call.args[1], std::max<int64_t>(next, 0) - 1, true);
}

// ACK offset [FACK offset]
void TakeReport(const Call& call, Args words) {
  Replica* replica = call.client.replica;
  const auto applied = ParseInteger(words[1]);
  if (replica == nullptr || replica->state != Replica::State::kOnline || !applied) return;
  replica->applied = std::max(replica->applied, *applied);
  replica->reported_at = call.engine.clock().SteadyMicros();
  const bool has_log = words.size() >= 4 && EqualsIgnoringCase(words[2], "fack");
  replica->synced = has_log ? std::max(replica->synced, ParseInteger(words[3]).value_or(-1)) : -1;
}

Status TakeOption(const Supervisor* supervisor, Replica& replica, std::string_view option,
                  std::string_view value) {
  constexpr size_t kLongestHost = 255;
  const auto is = [option](std::string_view name) { return EqualsIgnoringCase(option, name); };
  if (is("listening-port")) {
    KB_TRY(replica.port, ToInteger(value));
  } else if (is("ip-address")) {
    // It goes between commas in INFO, which Sentinel reads.
    const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != ',' && c != '='; };
    if (value.size() > kLongestHost || !std::ranges::all_of(value, is_plain)) {
      return Error("ERR REPLCONF ip-address provided by replica instance is not a host");
    }
    replica.host = value;
  } else if (is(kIntroductionOption) && supervisor != nullptr) {
    KB_TRY(replica.name, supervisor->Welcome(value));
  } else if (is("capa")) {
    replica.knows_both_ids |= EqualsIgnoringCase(value, "psync2");
    replica.is_keybell |= EqualsIgnoringCase(value, "keybell");
    replica.lacks_feeds |= EqualsIgnoringCase(value, "keybell-no-feeds");
  } else if (is("version")) {
    constexpr uint64_t kFirstWithFieldDeadlines = 9;
    const uint64_t major = ParseUnsigned(value.substr(0, value.find('.'))).value_or(0);
    replica.wants.valkey_format = !replica.is_keybell && major >= kFirstWithFieldDeadlines;
  } else if (is("rdb-only")) {
    KB_TRY(const int64_t only, ToIntegerIn(value, 0, 1));
    replica.snapshot_only = only == 1;
  } else if (is("rdb-filter-only")) {
    if (!EqualsIgnoringCase(value, "functions")) {
      return Error("ERR Unsupported rdb-filter-only option: {}", value);
    }
    replica.wants.keys = false;
  } else if (!is("rdb-no-compress") && !is("rdb-no-checksum")) {
    return Error("ERR Unrecognized REPLCONF option: {}", option);
  }
  return Ok();
}

// REPLCONF [option value ...]
Status Configure(Call& call) {
  if (call.args.size() % 2 == 0) return Error(kSyntaxError);
  for (Args rest = call.args_from(1); !rest.empty(); rest = rest.subspan(2)) {
    const bool reports = EqualsIgnoringCase(rest[0], "ack");
    if (reports) TakeReport(call, rest);
    if (reports || EqualsIgnoringCase(rest[0], "getack")) {
      // These have no reply, but a transaction's reply has a place for one.
      return call.client.in_transaction ? call.reply.Ok() : Ok();
    }
    if (call.client.role == Client::Role::kReplica) return Error("ERR the sync has begun");
    Replication& replication = ReplicationOf(call);
    KB_TRY(TakeOption(replication.options().supervisor, replication.replicas().Of(call.client),
                      rest[0], rest[1]));
  }
  const bool to_keybell = call.client.replica != nullptr && call.client.replica->is_keybell;
  return to_keybell ? call.reply.Simple(kKeybellsAnswer) : call.reply.Ok();
}

constexpr uint32_t kChangesRole = kAdmin | kNoScript | kStale | kNoAsyncLoading;
constexpr uint32_t kSyncs = kAdmin | kNoScript | kNoAsyncLoading | kNoMulti;

// clang-format off
constexpr CommandRow kRows[] = {
    {"replicaof", ReplicaOf, 3, kChangesRole, {}, {},
     "Makes this server a replica of another, or with NO ONE a primary."},
    {"slaveof", ReplicaOf, 3, kChangesRole, {}, {},
     "The older name of REPLICAOF."},
    {"role", Role, 1, kNoScript | kLoading | kStale | kFast | kAdminCategory | kDangerous, {}, {},
     "Tells whether this is a primary or a replica, and how far its stream has got."},
    {"sync", Sync, 1, kSyncs, {}, {},
     "Asks for a snapshot, and then for all changes."},
    {"psync", PartialSync, -3, kSyncs, {}, {},
     "Asks for the changes after an offset, or failing that for what SYNC gives."},
    {"replconf", Configure, -1, kAdmin | kNoScript | kLoading | kStale | kAllowBusy, {}, {},
     "Lets a replica introduce itself and report its progress."},
};
// clang-format on

}  // namespace

void AddReplicationCommands(CommandTable& table, Replication& replication) {
  table.Add(Group::kServer, kRows, &replication);
}

}  // namespace keybell
