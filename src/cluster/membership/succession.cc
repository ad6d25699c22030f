#include "cluster/membership/succession.h"

#include <string>
#include <utility>
#include <vector>

#include "base/log.h"
#include "cluster/fields.h"
#include "replication/replication.h"

namespace keybell::cluster {
namespace {

constexpr int64_t kLongestPauseMicros = 5 * kMicrosPerSecond;

std::string ClaimKey(std::string_view shard) { return fmt::format("claims/{}", shard); }

int64_t EpochOf(const Shard* shard) { return shard != nullptr ? shard->epoch : 0; }

}  // namespace

Succession::Succession(const Seat& seat, const Followers& followers)
    : seat_(seat),
      followers_(followers),
      proposer_(seat.etcd, seat.engine.clock()),
      pause_(seat.engine, Keyspace::Pause::kFailover) {}

void Succession::AddCommand() {
  // clang-format off
  static constexpr CommandRow kRows[] = {
      {"cluster|failover", Method<&Succession::FailOver>, -2, kAdmin | kStale | kNoAsyncLoading,
       {}, {},
       "Makes this replica the primary of its shard."},
  };
  // clang-format on
  seat_.engine.commands().Add(Group::kCluster, kRows, this);
}

bool Succession::forced() const { return forced_epoch_ == EpochOf(seat_.view.shard()); }

// CLUSTER FAILOVER [FORCE | TAKEOVER]
Status Succession::FailOver(Call& call) {
  const View& view = seat_.view;
  KB_TRY(view.CheckEnabled());
  ArgReader reader(call.args_from(2));
  const bool force = reader.Accept("force") || reader.Accept("takeover");
  if (reader.more()) return Error(kSyntaxError);
  if (view.term() != 0) return Error("ERR You should send CLUSTER FAILOVER to a replica");
  if (view.self().lease == 0) return Error("ERR this node is not a member of the cluster just now");

  const Shard* shard = view.shard();
  if (shard == nullptr || !shard->has_leader()) {
    if (!force) return Error("ERR Master is down or failed, please use CLUSTER FAILOVER FORCE");
    forced_epoch_ = EpochOf(shard);
  } else if (!shard->HasFollower(view.self().id)) {
    return Error("ERR this replica has not caught up with its primary yet");
  } else if (!proposer_.ready()) {
    return Error("ERR etcd has yet to take the last CLUSTER FAILOVER");
  } else {
    Etcd::Transaction claim;
    claim.Require(LeaderKey(shard->name), shard->leader_revision);
    claim.Put(ClaimKey(shard->name),
              Fields().Set("node", view.self().id).Set("epoch", shard->epoch).Format(),
              view.self().lease);
    proposer_.Propose(std::move(claim));
  }
  Log(LogLevel::kNotice, "Received CLUSTER FAILOVER from {}", call.client.peer.address);
  return call.reply.Ok();
}

const Member* Succession::Claimant(const Shard& shard) const {
  const Etcd::Records& records = *seat_.etcd.records();
  const auto claim = records.find(ClaimKey(shard.name));
  if (claim == records.end()) return nullptr;
  const Result<Fields> fields = Fields::Parse(claim->second.value);
  if (!fields.ok() || fields->Number("epoch") != shard.epoch) return nullptr;
  return seat_.view.topology().FindMember(fields->Text("node"));
}

Wake Succession::Run(int64_t now) {
  const Shard* shard = seat_.view.shard();
  const bool led = shard != nullptr && shard->has_leader();
  const Member* claimant = led && seat_.view.term() != 0 ? Claimant(*shard) : nullptr;
  if (led && has_resigned(shard->epoch)) {
    if (seat_.view.term() == 0) Transfer(*shard);
    if (now >= gives_up_at_) EndPause();
    return Earlier(proposer_.wake(), {.steady = now < gives_up_at_ ? gives_up_at_ : kNever});
  }
  if (claimant != nullptr) return CatchUp(*shard, *claimant, now);
  EndPause();
  gives_up_at_ = kNever;
  return {};
}

Wake Succession::CatchUp(const Shard& shard, const Member& claimant, int64_t now) {
  Replicas& replicas = seat_.replication.replicas();
  if (gives_up_at_ == kNever) {
    gives_up_at_ = now + kLongestPauseMicros;
    pause_.Begin(Pause::Scope::kWrites);
    replicas.set_pinging(false);
    replicas.AskForReports();
  }
  if (now >= gives_up_at_) {
    if (pause_.scope() != Pause::Scope::kNone) {
      Log(LogLevel::kWarning, "CLUSTER FAILOVER is off: the replica did not catch up in time");
    }
    EndPause();
    Etcd::Transaction refusal;
    seat_.view.RequireTerm(refusal);
    refusal.Delete(ClaimKey(shard.name));
    proposer_.Propose(std::move(refusal));
    return proposer_.wake();
  }
  seat_.engine.journal().Deliver();
  const Replica* replica = followers_.Find(claimant.id);
  if (replica == nullptr || std::cmp_less(replica->applied, seat_.replication.history().offset())) {
    return {.steady = gives_up_at_};
  }
  resigned_epoch_ = shard.epoch;
  heir_ = claimant.id;
  // Until there is a primary to send them to.
  pause_.Begin(Pause::Scope::kAll);
  return Wake::Now();
}

// If the heir has gone, or another has claimed since, an election follows.
void Succession::Transfer(const Shard& shard) {
  Etcd::Transaction transfer;
  if (const Member* claimant = Claimant(shard); claimant != nullptr && claimant->id == heir_) {
    std::vector<std::string> followers = shard.followers;
    std::erase(followers, claimant->id);
    followers.push_back(seat_.view.self().id);
    transfer = NextEpoch(shard, *claimant, std::move(followers));
  } else {
    transfer.Require(LeaderKey(shard.name), shard.leader_revision);
    transfer.Delete(LeaderKey(shard.name));
  }
  transfer.Delete(ClaimKey(shard.name));
  proposer_.Propose(std::move(transfer));
}

void Succession::EndPause() {
  if (pause_.scope() == Pause::Scope::kNone) return;
  pause_.End();
  seat_.replication.replicas().set_pinging(true);
}

}  // namespace keybell::cluster
