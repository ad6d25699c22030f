#include "cluster/membership/election.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "replication/replication.h"

namespace keybell::cluster {
namespace {

std::string BallotKey(std::string_view id) { return fmt::format("ballots/{}", id); }

}  // namespace

Election::Election(const Seat& seat) : seat_(seat), proposer_(seat.etcd, seat.engine.clock()) {}

std::vector<Voter> Election::VotersOf(const Shard& shard) const {
  const Etcd::Records& records = *seat_.etcd.records();
  std::vector<Voter> voters = {{shard.primary.id, true}};
  for (const std::string& id : shard.followers) voters.push_back({id});
  for (Voter& voter : voters) {
    voter.alive = seat_.view.topology().FindMember(voter.id) != nullptr;
    if (const auto cast = records.find(BallotKey(voter.id)); cast != records.end()) {
      voter.ballot = Ballot::Parse(cast->second.value, shard.epoch);
    }
  }
  return voters;
}

Wake Election::Run(int64_t now, Ballot::Data data, bool forced) {
  constexpr int kLeasesOfPatience = 2;
  const View& view = seat_.view;
  const Member& self = view.self();
  const Shard shard = view.shard() != nullptr ? *view.shard() : Shard{self.shard};
  if (std::exchange(epoch_, shard.epoch) != shard.epoch) {
    patient_until_ = now + kLeasesOfPatience * seat_.options.lease_micros();
    explained_ = false;
  }

  const std::vector<Voter> voters = VotersOf(shard);
  // It has nothing to lose, unless a node that is there knows better than etcd.
  const bool is_vacant =
      view.holding().slots.none() && std::ranges::none_of(voters, [](const Voter& voter) {
        return voter.alive && (!voter.ballot || voter.ballot->data != Ballot::Data::kDoubtful);
      });
  if (data != Ballot::Data::kLoading && (forced || (is_vacant && self.stands))) {
    Etcd::Transaction claim = NextEpoch(shard, self, {});
    claim.Require(std::string(kSlotsKey), view.topology().slots_revision);
    proposer_.Propose(std::move(claim));
    return proposer_.wake();
  }

  const auto own = std::ranges::find(voters, self.id, &Voter::id);
  const Ballot ballot{data, static_cast<int64_t>(seat_.replication.history().offset()),
                      self.stands ? seat_.replication.options().priority : 0};
  const std::string text = ballot.Format(shard.epoch);
  const bool patient = now < patient_until_;
  const Voter* successor = ChooseSuccessor(voters, patient);
  if (own != voters.end() && (!own->ballot || own->ballot->Format(shard.epoch) != text)) {
    Etcd::Transaction cast;
    cast.Require(ShardKey(shard.name), shard.revision);
    cast.Put(BallotKey(self.id), text, self.lease);
    proposer_.Propose(std::move(cast));
  } else if (successor != nullptr && successor->id == self.id) {
    proposer_.Propose(NextEpoch(shard, self, FollowersOf(*successor, voters)));
  } else if (successor == nullptr && !patient && data != Ballot::Data::kLoading) {
    ExplainDelay(shard);
  }
  return Earlier(proposer_.wake(), {.steady = patient ? patient_until_ : kNever});
}

void Election::ExplainDelay(const Shard& shard) {
  if (std::exchange(explained_, true) || shard.epoch == 0) return;
  Log(LogLevel::kWarning,
      "Shard {} has no primary, and waits for a node that has its data. Its last primary was at "
      "{}. CLUSTER FAILOVER FORCE makes this node the primary, with only the data that it has",
      shard.name, shard.primary.host);
}

}  // namespace keybell::cluster
