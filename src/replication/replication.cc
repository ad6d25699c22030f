#include "replication/replication.h"

#include <utility>

#include "base/log.h"
#include "engine/blocking.h"
#include "feeds/feeds.h"
#include "replication/commands.h"

namespace keybell {

Replication::Replication(Engine& engine, Storage& storage, Feeds& feeds, Network& network)
    : Gate(Stage::kReplication),
      engine_(engine),
      storage_(storage),
      feeds_(feeds),
      replicas_(engine, storage, feeds.catalog(), options_, history_,
                [this] { return link_.stream_db(); }),
      link_(engine, storage, feeds.catalog(), network, options_, history_, replicas_),
      local_writes_(engine, history_),
      waits_(engine, storage.log(), options_, replicas_),
      handover_(engine, *this) {
  options_.AddTo(engine.settings(), [this] {
    SwitchGate();
    return Ok();
  });
  AddReplicationCommands(engine.commands(), *this);
  engine.info().Add("Replication", [this](InfoWriter& out) { WriteInfo(out); });
  engine.AddJob([this](const TimeSlice& slice) { return RunJob(slice); });
  engine.clients().OnRelease([alive = std::weak_ptr(alive_)](Client& client) {
    if (const auto self = alive.lock()) {
      (*self)->link_.Release(client);
      (*self)->replicas_.Release(client);
    }
  });
  storage.SetFollower(*this);
  feeds.OnSpared([this] { replicas_.NoteSparedFeed(); });
}

void Replication::Start() {
  started_ = true;
  const std::optional<Place> place = Place::Parse(storage_.bookmark());
  if (place && place->db < engine_.keyspace().database_count()) {
    history_.Begin(place->id, place->offset);
    link_.set_stream_db(place->db);
  }
  if (is_replica()) {
    if (options_.supervisor == nullptr) Follow(Address(*options_.primary));
    return StepDown();
  }
  // The files may be a copy, or older than what replicas have seen under that name.
  history_.Branch();
  if (place) feeds_.AfterPromotion();
  replicas_.Lead(true);
}

std::string Replication::Bookmark() {
  engine_.journal().Deliver();
  if (!history_.active() || history_.diverged()) return "";
  return Place{history_.id(), history_.offset(), link_.stream_db()}.Format();
}

void Replication::SwitchGate() {
  engine_.SwitchGate(*this, is_replica() || options_.needs_replicas());
}

void Replication::Follow(const Address& primary, std::function<void(const Status&)> handed_over) {
  Log(LogLevel::kNotice, "Now a replica of {}:{}", primary.host, primary.port);
  options_.primary = primary;
  SwitchGate();
  link_.Start(std::move(handed_over));
}

Status Replication::Supervise(Supervisor& supervisor) {
  if (is_replica()) {
    return Error(
        "replicaof has no place in a cluster, where nodes of one cluster-shard replicate each "
        "other");
  }
  options_.supervisor = &supervisor;
  options_.primary = Address();
  SwitchGate();
  return Ok();
}

Status Replication::CheckUnsupervised(std::string_view command) const {
  if (options_.supervisor == nullptr) return Ok();
  return Error("ERR {} not allowed in cluster mode.", command);
}

void Replication::StandBy() {
  link_.Stop();
  options_.primary = Address();
  SwitchGate();
  if (!stepped_down_) StepDown();
  replicas_.DropAll("this server has no primary, and is none");
}

// Only between commands: until then the running transaction may write, and its changes are ours.
void Replication::StepDown() {
  stepped_down_ = true;
  replicas_.Lead(false);
  engine_.keyspace().PauseExpiry(Keyspace::Pause::kReplica, true);
  local_writes_.Switch(true);
  for (auto& [id, client] : engine_.clients().all()) {
    if (!Blocking::IsInterruptible(client)) continue;
    engine_.blocking().Unblock(client, Error("UNBLOCKED force unblock from blocking operation, "
                                             "instance state changed (master -> replica?)"));
    engine_.clients().Finish(client);
  }
}

void Replication::Promote() {
  Log(LogLevel::kNotice, "Now a primary, from offset {}", history_.offset());
  link_.Stop();
  storage_.AcceptTorn();
  options_.primary.reset();
  SwitchGate();
  if (!std::exchange(stepped_down_, false)) return;
  local_writes_.Switch(false);
  engine_.keyspace().PauseExpiry(Keyspace::Pause::kReplica, false);
  replicas_.DropAll("the stream has a new ID");
  history_.Branch();
  feeds_.AfterPromotion();
  replicas_.Lead(true);
}

Status Replication::Admit(const Client& /*client*/, const Command& command, Args /*args*/) {
  if (!is_replica()) {
    if (!command.Has(kWrite) || replicas_.in_touch() >= options_.min_replicas) return Ok();
    return Error("NOREPLICAS Not enough good replicas to write.");
  }
  // In a cluster, feeds are defined in etcd, by any node.
  if (command.group == Group::kFeed && feeds_.authority() != nullptr) return Ok();
  if (command.Has(kWrite)) {
    if (options_.read_only || options_.supervisor != nullptr) return Error(kReadOnlyReplica);
    if (command.group == Group::kFeed || !feeds_.catalog().all().empty()) {
      return Error(
          "READONLY Only the primary makes records, so a replica with feeds is read only.");
    }
  }
  if (options_.serve_stale || link_.up() || command.Has(kStale)) return Ok();
  return Error("MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.");
}

Wake Replication::RunJob(const TimeSlice& slice) {
  if (!started_ || engine_.stopping()) return {};
  Wake wake = handover_.Run(slice.start());
  if (engine_.stopping()) return {};
  if (is_replica() && !stepped_down_) StepDown();
  wake = Earlier(wake, replicas_.Tend(slice.start()));
  if (options_.supervisor != nullptr) options_.supervisor->Vouch(waits_.any());
  wake = Earlier(wake, waits_.Answer(slice.start()));
  // Beside a feed, either would make records that are not the primary's.
  if (feeds_.catalog().all().empty()) {
    wake = Earlier(wake, local_writes_.Expire(slice));
    if (stepped_down_ && !options_.ignore_memory_limit && options_.supervisor == nullptr)
      wake = Earlier(wake, local_writes_.Evict(slice));
  }
  // Last, since it can take long.
  engine_.journal().EndUnit();
  return Earlier(wake, link_.Run(slice.start()));
}

Wake Replication::AfterWrite(int64_t now) {
  const Wake wake = replicas_.Send();
  return Earlier(wake, link_.Report(now));
}

void Replication::WriteInfo(InfoWriter& out) const {
  engine_.journal().Deliver();
  out.Field("role", is_replica() ? "slave" : "master");
  if (is_replica()) {
    out.Field("master_host", options_.primary->host);
    out.Field("master_port", options_.primary->port);
    link_.WriteInfo(out);
    out.Field("slave_priority", options_.priority);
    out.Field("slave_read_only", int{options_.read_only});
    out.Field("replica_announced", int{options_.announced});
  }
  replicas_.WriteInfo(out);
  out.Field("master_failover_state", handover_.failover_state());
  history_.WriteInfo(out, options_.backlog_size);
}

}  // namespace keybell
