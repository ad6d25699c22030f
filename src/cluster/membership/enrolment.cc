#include "cluster/membership/enrolment.h"

#include <utility>

#include "base/log.h"
#include "replication/replication.h"

namespace keybell::cluster {

Enrolment::Enrolment(const Seat& seat)
    : seat_(seat),
      files_(seat.replication.storage().disk().files),
      proposer_(seat.etcd, seat.engine.clock()) {}

Result<std::string> Enrolment::Open() {
  KB_TRY(files_.Lock());
  KB_TRY(identity_, Identity::Open(files_, seat_.options));
  return identity_.node;
}

bool Enrolment::HasSlotsAsKnown(const Topology& topology) const {
  return !identity_.cluster_id.empty() && identity_.cluster_id == topology.cluster_id &&
         topology.slots_revision >= identity_.slots_revision;
}

bool Enrolment::HasLeadershipAsKnown(const Topology& topology) const {
  const Shard& known = identity_.leadership;
  const Shard* shard = topology.FindShard(identity_.shard);
  if (shard == nullptr) return known.epoch == 0;
  return shard->epoch > known.epoch ||
         (shard->epoch == known.epoch && shard->primary.id == known.primary.id);
}

bool Enrolment::Belongs(const Topology& topology) const {
  return HasSlotsAsKnown(topology) && HasLeadershipAsKnown(topology);
}

void Enrolment::Remember(const Topology& topology) {
  if (!Belongs(topology)) return;
  const SlotSet& slots = topology.HoldingOf(identity_.shard).slots;
  const bool has_other_slots = std::exchange(remembered_, slots) != slots;
  const Shard* shard = topology.FindShard(identity_.shard);
  const bool is_led_otherwise =
      shard != nullptr && shard->Format() != identity_.leadership.Format();
  if (!has_other_slots && !is_led_otherwise) return;
  if (has_other_slots) identity_.slots_revision = topology.slots_revision;
  if (is_led_otherwise) identity_.leadership = *shard;
  if (const Status stored = identity_.Store(files_); !stored.ok())
    Complain(std::string(stored.message()));
}

Result<bool> Enrolment::Advance(const Topology& topology, const Member& self, bool loaded) {
  if (identity_.cluster_id.empty()) {
    if (!loaded) return false;
    if (topology.cluster_id.empty()) {
      if (self.stands && proposer_.ready()) Found(self);
      return false;
    }
    KB_TRY(Join(topology));
  }
  if (Belongs(topology)) return Register(topology, self);
  if (HasSlotsAsKnown(topology)) {
    RestoreLeadership(topology);
    return false;
  }
  if (topology.cluster_id == identity_.cluster_id) {
    Complain(fmt::format(
        "etcd's slot map is older than this node's keys, so it serves nothing. Restore etcd from a "
        "backup made after the last rebalance, or accept this one: set slots-revision in {} to 0, "
        "and restart",
        Identity::kFile));
    return false;
  }
  // Founding it anew would give one shard all slots, and hide the others' keys.
  Complain(fmt::format(
      "etcd has {} cluster under the name {}, so this node serves nothing. Check cluster-etcd and "
      "cluster-name, or restore etcd from a backup",
      topology.cluster_id.empty() ? "no" : "another", seat_.options.name));
  return false;
}

// By etcd's old record, a node with old data would lead, and the others would copy it.
void Enrolment::RestoreLeadership(const Topology& topology) {
  Shard known = identity_.leadership;
  const Shard* stored = topology.FindShard(identity_.shard);
  Complain(fmt::format(
      "etcd has gone back to before epoch {} of shard {}. Putting that on record again, so that an "
      "election follows among the nodes that have its data",
      known.epoch, identity_.shard));
  if (stored != nullptr && stored->epoch == known.epoch) ++known.epoch;
  Etcd::Transaction restoring;
  restoring.Require(ShardKey(identity_.shard), stored != nullptr ? stored->revision : 0);
  restoring.Put(ShardKey(identity_.shard), known.Format());
  restoring.Delete(LeaderKey(identity_.shard));
  proposer_.Propose(std::move(restoring));
}

void Enrolment::Found(const Member& self) {
  Etcd::Transaction founding = NextEpoch(Shard{self.shard}, self, {});
  founding.Require(std::string(kClusterKey), 0);
  founding.Put(std::string(kClusterKey), Topology::FormatCluster(NewReplicationId()));
  const Holding all{SlotSet().set(), HomeTagFor(self.shard, 0)};
  founding.Put(std::string(kSlotsKey), FormatSlotMap({{self.shard, all}}));
  founding.Put(MemberKey(self.id), self.Format(), self.lease);
  proposer_.Propose(std::move(founding));
}

Status Enrolment::Join(const Topology& topology) {
  const Shard* shard = topology.FindShard(seat_.options.shard);
  const bool is_founder = shard != nullptr && shard->primary.id == identity_.node;
  if (!is_founder && seat_.replication.storage().HasData()) {
    return Error(
        "this server has data of its own, which joining the cluster {} would lose. Only a "
        "cluster's first node may bring data; start this one with an empty folder",
        seat_.options.name);
  }
  Log(LogLevel::kNotice, "{} the cluster {} as node {}", is_founder ? "Founded" : "Joined",
      seat_.options.name, identity_.node);
  identity_.cluster_id = topology.cluster_id;
  identity_.shard = seat_.options.shard;
  return identity_.Store(files_);
}

bool Enrolment::Register(const Topology& topology, const Member& self) {
  const Member* known = topology.FindMember(self.id);
  if (known == nullptr || known->lease == self.lease) {
    complaint_.clear();
    if (known != nullptr && known->Format() == self.Format()) return true;
    Etcd::Transaction entry;
    const std::string key = MemberKey(self.id);
    entry.Require(key, RevisionOf(*seat_.etcd.records(), key));
    entry.Put(key, self.Format(), self.lease);
    proposer_.Propose(std::move(entry));
    return known != nullptr;
  }
  if (!known->HasAddressOf(self)) {
    Complain(
        fmt::format("Waiting for the lease of a node with this ID at {} to end. If that node "
                    "still runs, this folder is a copy of its folder",
                    known->host));
  } else if (std::exchange(revoked_lease_, known->lease) != known->lease) {
    // It was this node's, before a restart. If this fails, the lease runs out.
    seat_.etcd.Revoke(known->lease, [](const Result<Etcd::Lease>& /*answer*/) {});
  }
  return false;
}

void Enrolment::Complain(std::string text) {
  if (text == complaint_) return;
  complaint_ = std::move(text);
  Log(LogLevel::kWarning, "{}", complaint_);
}

}  // namespace keybell::cluster
