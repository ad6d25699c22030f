#include "cluster/membership/membership.h"

#include <algorithm>

#include "base/log.h"
#include "replication/replication.h"

namespace keybell::cluster {

Membership::Membership(Engine& engine, Replication& replication, Etcd& etcd, View& view)
    : view_(view),
      seat_{engine, replication, etcd, view, options_},
      lease_(etcd, engine.clock(), options_.lease_seconds),
      enrolment_(seat_),
      election_(seat_),
      followers_(seat_),
      succession_(seat_, followers_),
      fence_(engine) {
  options_.AddTo(engine.settings());
}

Status Membership::Start(Addressing addressing) {
  if (options_.shard.empty()) return Error("cluster-enabled needs cluster-shard, a name such as a");
  if (options_.name.empty()) return Error("cluster-enabled needs a cluster-name");
  addressing_ = std::move(addressing);
  announced_.shard = options_.shard;
  addressing_.locate(announced_);
  if (announced_.port == 0 && announced_.tls_port == 0) {
    return Error("cluster-enabled needs a port or a tls-port");
  }
  KB_TRY(seat_.replication.Supervise(followers_));
  KB_TRY(announced_.id, enrolment_.Open());
  view_.enabled_ = true;
  view_.self_ = announced_;
  seat_.etcd.OnChange([this] { ReadRecords(); });
  seat_.engine.SetLeaseCheck([this] { CheckLease(); });
  seat_.engine.AddJob([this](const TimeSlice& slice) { return Run(slice.start()); });
  return Ok();
}

void Membership::Leave(const std::function<void()>& done) {
  const auto revoke = [this, done](const Result<bool>& /*outcome*/) {
    if (lease_.id() == 0) return done();
    seat_.etcd.Revoke(lease_.id(), [done](const Result<Etcd::Lease>& /*answer*/) { done(); });
  };
  std::optional<Etcd::Transaction> will = followers_.LastWill();
  will ? seat_.etcd.Commit(*std::move(will), revoke) : revoke(true);
}

bool Membership::loaded() const {
  return seat_.replication.started() && !seat_.replication.storage().loading();
}

void Membership::ReadRecords() {
  if (seat_.engine.stopping()) return;
  Result<Topology> topology = Topology::Read(*seat_.etcd.records());
  if (!topology.ok()) Log(LogLevel::kWarning, "This node serves nothing: {}", topology.message());
  found_ = topology.ok() ? std::optional(*std::move(topology)) : std::nullopt;
  changed_ = true;
  Settle(true);
}

void Membership::CheckLease() {
  if (view_.has_lease_ && seat_.engine.clock().SteadyMicros() >= lease_.sure_until()) Settle(false);
}

// The one place where the role changes.
void Membership::Settle(bool records_changed) {
  if (records_changed && found_) enrolment_.Remember(*found_);
  if (records_changed)
    view_.topology_ = found_ && enrolment_.Belongs(*found_) ? *found_ : Topology();
  const Shard* shard = view_.shard();
  const bool is_named = shard != nullptr && shard->has_leader() && lease_.id() != 0 &&
                        shard->leader_lease == lease_.id();
  const bool has_resigned = shard != nullptr && succession_.has_resigned(shard->epoch);
  const int64_t term = is_named && !has_resigned && loaded() ? shard->epoch : 0;
  const bool has_lease = seat_.engine.clock().SteadyMicros() < lease_.sure_until();
  if (!records_changed && term == view_.term_ && has_lease == view_.has_lease_) return;
  const bool in_office = term != 0 && has_lease;

  if (view_.in_office() && !in_office && !has_resigned) {
    fence_.WithholdReplies();
    fence_.Set(true);
  }
  if (term != view_.term_) {
    TakeRole(term);
  } else if (term != 0 && in_office != view_.in_office()) {
    Log(LogLevel::kWarning, "{}",
        in_office ? "The lease is renewed: serving again"
                  : "The lease could not be renewed in time: serving nothing until it is");
  }
  fence_.Set(term != 0 && !in_office);
  view_.term_ = term;
  view_.has_lease_ = has_lease;
  Follow();
  for (const auto& changed : view_.listeners_) changed();
}

void Membership::TakeRole(int64_t term) {
  if (view_.term_ != 0) {
    Log(LogLevel::kWarning, "No longer the primary of shard {}", options_.shard);
    seat_.replication.StandBy();
  }
  if (term == 0) return;
  Log(LogLevel::kNotice, "Now the primary of shard {}, in epoch {}", options_.shard, term);
  followed_.reset();
  last_term_ = term;
  seat_.replication.Promote();
}

// Without a leader it leaves the old one, before it can cast a ballot.
void Membership::Follow() {
  if (view_.term_ != 0 || !seat_.replication.started()) return;
  std::optional<std::pair<int64_t, Address>> wanted;
  const Member* leader = view_.topology().LeaderOf(options_.shard);
  if (leader != nullptr && leader->id != announced_.id) {
    const int port = addressing_.replicates_over_tls() ? leader->tls_port : leader->port;
    wanted = {view_.shard()->epoch, {leader->host, port}};
  }
  if (std::exchange(followed_, wanted) == wanted) return;
  wanted ? seat_.replication.Follow(wanted->second) : seat_.replication.StandBy();
}

// A link that has halted syncs in full when it is started again, which costs the primary.
Wake Membership::WatchLink(int64_t now) {
  constexpr int64_t kRestMicros = 10 * kMicrosPerSecond;
  const Link& link = seat_.replication.link();
  // Loading after start-up is a full sync, which gives it an offset if it succeeds.
  has_followed_ |= link.up() || (!loaded() && seat_.replication.started());
  relink_at_ = link.halted() ? std::min(relink_at_, now + kRestMicros) : kNever;
  if (now >= relink_at_) followed_.reset();
  return {.steady = relink_at_};
}

Ballot::Data Membership::OwnData() const {
  using enum Ballot::Data;
  if (!loaded()) return kLoading;
  const Shard* shard = view_.shard();
  if (shard != nullptr && last_term_ == shard->epoch) return kCurrent;
  const bool has_offset = seat_.replication.history().active();
  if (has_offset && (has_followed_ || last_term_ != 0)) return kCurrent;
  // An empty log may be a new one, in place of one that was lost.
  Storage& storage = seat_.replication.storage();
  return storage.log().complete() && (has_offset || storage.HasData()) ? kStored : kDoubtful;
}

// Returns whether this node is a member, under its present lease.
bool Membership::Enrol(int64_t now) {
  const bool is_due =
      changed_ || !enrolled_ || now >= next_look_ || announced_.lease != lease_.id();
  if (!is_due || !found_) return enrolled_ && found_;
  changed_ = false;
  if (now >= next_look_ || announced_.lease != lease_.id()) {
    next_look_ = now + kMicrosPerSecond;
    addressing_.locate(announced_);
    announced_.stands = !options_.no_failover && seat_.replication.options().priority != 0;
  }
  announced_.lease = lease_.id();
  const bool belonged = enrolment_.Belongs(*found_);
  Result<bool> enrolled =
      lease_.id() != 0 ? enrolment_.Advance(*found_, announced_, loaded()) : false;
  enrolled_ = enrolled.ok() && *enrolled;
  if (!enrolled.ok()) seat_.engine.Fail(std::move(enrolled).status());
  view_.self_ = announced_;
  if (!enrolled_) view_.self_.lease = 0;
  if (!belonged && enrolment_.Belongs(*found_)) Settle(true);
  return enrolled_;
}

Wake Membership::Run(int64_t now) {
  Wake wake = lease_.Run(now);
  const bool enrolled = Enrol(now);
  if (seat_.engine.stopping()) return {};
  Settle(false);
  Follow();
  wake = Earlier(wake, WatchLink(now));

  wake = Earlier(wake, Earlier(enrolment_.wake(), followers_.Run(now)));
  wake = Earlier(wake, succession_.Run(now));
  if (const Shard* shard = view_.shard(); enrolled && (shard == nullptr || !shard->has_leader())) {
    wake = Earlier(wake, election_.Run(now, OwnData(), succession_.forced()));
  }
  return Earlier(wake, {.steady = view_.has_lease_ ? lease_.sure_until() : kNever});
}

}  // namespace keybell::cluster
