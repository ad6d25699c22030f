#include "cluster/membership/followers.h"

#include <algorithm>
#include <utility>

#include "cluster/fields.h"
#include "replication/replication.h"

namespace keybell::cluster {

Followers::Followers(const Seat& seat) : seat_(seat), proposer_(seat.etcd, seat.engine.clock()) {}

// A replica that has connected again can still have its old connection, which comes first.
Replica* Followers::Find(std::string_view id) const {
  Replica* found = nullptr;
  for (Replica* replica : seat_.replication.replicas().all()) {
    if (replica->name == id) found = replica->state == Replica::State::kOnline ? replica : nullptr;
  }
  return found;
}

bool Followers::IsListed(std::string_view id) const { return seat_.view.shard()->HasFollower(id); }

bool Followers::Stands(std::string_view id) const {
  const Member* member = seat_.view.topology().FindMember(id);
  return member != nullptr && member->stands;
}

// Once the record has changed, no proposal that was made on the old one can land.
void Followers::Refresh(int64_t now) {
  if (term_ != seat_.view.term()) {
    term_ = seat_.view.term();
    revision_ = 0;
    heirs_.clear();
  }
  if (term_ == 0) return;
  const Shard& shard = *seat_.view.shard();
  if (std::exchange(revision_, shard.revision) == shard.revision) return;
  for (auto& [id, heir] : heirs_) heir.proposed = false;
  for (const std::string& id : shard.followers) heirs_.try_emplace(id, Heir{.heard_at = now});
}

Etcd::Transaction Followers::Listing(std::vector<std::string> ids) const {
  Shard shard = *seat_.view.shard();
  shard.followers = std::move(ids);
  Etcd::Transaction transaction;
  seat_.view.RequireTerm(transaction);
  transaction.Require(ShardKey(shard.name), shard.revision);
  transaction.Put(ShardKey(shard.name), shard.Format());
  return transaction;
}

Wake Followers::Run(int64_t now) {
  constexpr int kLeasesOfSilence = 3;
  Refresh(now);
  if (!seat_.view.in_office()) return {};
  const int64_t silent_before = now - kLeasesOfSilence * seat_.options.lease_micros();
  Replicas& replicas = seat_.replication.replicas();
  for (const Replica* replica : replicas.all()) {
    if (replica->name.empty() || replica->reported_at < silent_before ||
        Find(replica->name) != replica) {
      continue;
    }
    const auto [heir, is_new] = heirs_.try_emplace(replica->name);
    heir->second.heard_at = std::max(heir->second.heard_at, replica->reported_at);
    if (!is_new) continue;
    heir->second.goal = replicas.OffsetOfChanges();
    replicas.AskForReports();
  }
  std::erase_if(heirs_, [&](const auto& named) {
    return named.second.heard_at < silent_before && !named.second.proposed &&
           !IsListed(named.first);
  });

  const auto belongs = [&](const std::string& id, const Heir& heir) {
    if (heir.heard_at < silent_before) return false;
    if (IsListed(id)) return true;
    const Replica* replica = Find(id);
    return replica != nullptr && std::cmp_greater_equal(replica->applied, heir.goal);
  };
  const bool is_settled = std::ranges::all_of(heirs_, [&](const auto& named) {
    return !named.second.proposed && belongs(named.first, named.second) == IsListed(named.first);
  });
  if (!is_settled && proposer_.ready()) {
    std::vector<std::string> ids;
    for (auto& [id, heir] : heirs_) {
      if (!belongs(id, heir)) continue;
      heir.proposed = true;
      ids.push_back(id);
    }
    proposer_.Propose(Listing(std::move(ids)));
  }
  return Earlier(is_settled ? Wake{} : proposer_.wake(),
                 {.steady = confirming_ ? kNever : confirm_at_});
}

std::optional<Etcd::Transaction> Followers::LastWill() const {
  if (seat_.view.term() == 0) return std::nullopt;
  std::vector<std::string> ids = seat_.view.shard()->followers;
  const auto is_away = [this](const std::string& id) { return Find(id) == nullptr; };
  if (std::erase_if(ids, is_away) == 0) return std::nullopt;
  return Listing(std::move(ids));
}

void Followers::Hurry() {
  hurried_at_ = seat_.engine.clock().SteadyMicros();
  seat_.replication.replicas().AskForReports(true);
  seat_.replication.storage().log().writer().HurrySync();
}

Safekeeping::Mark Followers::Begin() {
  seat_.engine.journal().EndUnit();
  Hurry();
  return {seat_.engine.journal().position(), seat_.replication.replicas().OffsetOfChanges(),
          seat_.engine.keyspace().edits()};
}

bool Followers::IsSafe(Mark mark) {
  constexpr int64_t kHurryAgainMicros = 100 * kMicrosPerMilli;
  const int64_t now = seat_.engine.clock().SteadyMicros();
  Refresh(now);
  if (!seat_.view.in_office()) return false;
  AppendLog& log = seat_.replication.storage().log();
  const auto holds = [&](const auto& named) {
    const Replica* replica = Find(named.first);
    if (replica == nullptr) return false;
    const bool has_log = replica->synced >= 0;
    return std::cmp_greater_equal(has_log ? replica->synced : replica->applied, mark.offset);
  };
  const bool safe =
      (!log.wanted() || (log.complete() && log.writer().synced_changes() >= mark.changes)) &&
      std::ranges::all_of(heirs_, holds);
  if (!safe && now - hurried_at_ >= kHurryAgainMicros) Hurry();
  return safe;
}

Result<bool> Followers::IsSaved(Mark mark) {
  Storage& storage = seat_.replication.storage();
  if (storage.log().wanted() || storage.dump().Hasten(mark.edits)) return true;
  const Status& last = storage.dump().saves().last();
  if (!last.ok()) return Error("it cannot save a snapshot: {}", last.message());
  return false;
}

// An address can pass to another server, whose data a full sync would put in place of the shard's.
std::string Followers::Introduction() const {
  const Shard* shard = seat_.view.shard();
  Fields fields;
  fields.Set("from", seat_.view.self().id);
  if (shard != nullptr) fields.Set("to", shard->primary.id).Set("epoch", shard->epoch);
  return fields.Format();
}

Result<std::string> Followers::Welcome(std::string_view introduction) const {
  const Result<Fields> fields = Fields::Parse(introduction);
  if (!fields.ok() || !IsReplicationId(fields->Text("from")) ||
      fields->Text("to") != seat_.view.self().id || seat_.view.term() == 0 ||
      fields->Number("epoch") != seat_.view.term()) {
    return Error("ERR this node is not the primary that is meant, or does not know it yet");
  }
  return fields->Text("from");
}

// What all heirs have, the next primary has. What only some have counts once etcd says that this
// node still led afterwards: their ballots will then show it, and win if they stand.
void Followers::Vouch(bool anyone_waits) {
  // The others' reports usually come sooner than etcd's answer.
  constexpr int64_t kGraceMicros = 2 * kMicrosPerMilli;
  const int64_t now = seat_.engine.clock().SteadyMicros();
  Refresh(now);
  bool needs_confirming = false;
  if (seat_.view.in_office()) {
    int64_t all_have = INT64_MAX;
    for (const auto& [id, heir] : heirs_) {
      const Replica* replica = Find(id);
      all_have = std::min(all_have, replica != nullptr ? replica->applied : -1);
    }
    for (const std::string& id : seat_.view.shard()->followers) {
      Replica* replica = Find(id);
      if (replica == nullptr) continue;
      replica->vouched = std::max(replica->vouched, all_have);
      needs_confirming |= anyone_waits && replica->applied > replica->vouched && Stands(id);
    }
  }
  if (!needs_confirming || confirm_at_ == kNever)
    confirm_at_ = needs_confirming ? now + kGraceMicros : kNever;
  if (now >= confirm_at_ && !confirming_) Confirm();
}

void Followers::Confirm() {
  constexpr int64_t kRetryMicros = 100 * kMicrosPerMilli;
  std::map<uint64_t, int64_t> applied_by_client_id;
  for (const std::string& id : seat_.view.shard()->followers) {
    if (const Replica* replica = Find(id); replica != nullptr && Stands(id))
      applied_by_client_id[replica->client.id] = replica->applied;
  }
  Etcd::Transaction still_leads;
  seat_.view.RequireTerm(still_leads);
  confirming_ = true;
  seat_.etcd.Commit(std::move(still_leads), [this, applied_by_client_id](const Result<bool>& led) {
    confirming_ = false;
    const bool confirmed = led.ok() && *led;
    // Either way a turn follows, in which waits are answered.
    confirm_at_ = confirmed ? 0 : seat_.engine.clock().SteadyMicros() + kRetryMicros;
    if (!confirmed) return;
    for (Replica* replica : seat_.replication.replicas().all()) {
      const auto applied = applied_by_client_id.find(replica->client.id);
      if (applied == applied_by_client_id.end()) continue;
      replica->vouched = std::max(replica->vouched, applied->second);
    }
  });
}

}  // namespace keybell::cluster
