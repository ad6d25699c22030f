#include "cluster/routing/routes.h"

#include <algorithm>
#include <utility>

#include "engine/common_slot.h"
#include "engine/engine.h"
#include "engine/transactions.h"
#include "replication/replication.h"

namespace keybell::cluster {
namespace {

constexpr std::string_view kCrossSlot = "CROSSSLOT Keys in request don't hash to the same slot";

// A feed is defined for the whole cluster, and leaving a channel needs no owner.
bool IsRouted(const Command& command) {
  if (command.group == Group::kFeed) return command.name == "feed.info";
  if (command.group == Group::kPubSub) return command.name != "sunsubscribe";
  return command.group != Group::kCluster;
}

void AddKeys(CommonSlot& keys, const Command& command, Args args) {
  if (IsRouted(command)) keys.Add(command, args);
}

// A message reaches all of a shard's subscribers only from its primary.
bool NeedsPrimary(const Command& command) {
  return command.Has(kWrite) || (command.group == Group::kPubSub && command.Has(kMayReplicate));
}

Status CheckOneSlotIsQueued(const Client& client) {
  CommonSlot keys;
  const bool crossed = Transactions::AnyQueued(client, [&](int, const Command& queued, Args args) {
    AddKeys(keys, queued, args);
    return keys.crossed;
  });
  return crossed ? Error(kCrossSlot) : Ok();
}

// After a restart, the record of a node's former self can outlast it by a lease.
bool IsSameNode(const Member& first, const Member& second) {
  return first.id == second.id || first.HasAddressOf(second);
}

}  // namespace

Routes::Routes(Engine& engine, Replication& replication, const View& view,
               const Addresses& addresses)
    : Gate(Stage::kRouting),
      commands_(engine.commands()),
      replication_(replication),
      view_(view),
      addresses_(addresses) {
  owner_of_.fill(kNobody);
  engine.settings().Add(
      {"cluster-allow-reads-when-down", YesNoValue(reads_when_down_),
       "Whether a node still answers reads, which may be stale, while its shard has no primary in "
       "office."});
}

void Routes::ReadOwners() {
  const Topology& topology = view_.topology();
  bool moved = owners_.size() != topology.slots.size();
  owners_.resize(topology.slots.size());
  auto owner = owners_.begin();
  for (const auto& [name, holding] : topology.slots) {
    moved |= std::exchange(owner->slots, holding.slots) != holding.slots;
    const Member* leader = topology.LeaderOf(name);
    const bool is_other = leader != nullptr && !IsSameNode(*leader, view_.self());
    (owner++)->leader = is_other ? std::optional(*leader) : std::nullopt;
  }
  if (!moved) return;
  owner_of_.fill(kNobody);
  for (size_t index = 0; index < owners_.size(); ++index) {
    for (const auto [first, last] : RangesOf(owners_[index].slots)) {
      std::fill(owner_of_.begin() + first, owner_of_.begin() + last + 1, index);
    }
  }
}

Routes::Standing Routes::ReadStanding() const {
  if (view_.topology().cluster_id.empty()) return Standing::kOutside;
  if (view_.term() != 0) return view_.in_office() ? Standing::kLeading : Standing::kOutOfOffice;
  if (!view_.has_lease()) return Standing::kLeaderless;
  const Member* leader = view_.topology().LeaderOf(view_.self().shard);
  return leader != nullptr && !IsSameNode(*leader, view_.self()) ? Standing::kFollowing
                                                                 : Standing::kLeaderless;
}

bool Routes::Update(const SlotSet& held) {
  ReadOwners();
  const Shard* shard = view_.shard();
  is_follower_ = shard != nullptr &&
                 (shard->primary.id == view_.self().id || shard->HasFollower(view_.self().id));
  const Standing standing = ReadStanding();
  const SlotSet& own = view_.holding().slots;
  if (standing == standing_ && own == own_ && held == held_) return false;
  standing_ = standing;
  own_ = own;
  held_ = held;
  served_ = standing == Standing::kLeading ? own : SlotSet();
  return true;
}

// Of the shard's data, from this term or an earlier one. A follower can restart without it.
bool Routes::HasCopy() const {
  return replication_.link().up() || (is_follower_ && replication_.history().active());
}

Status Routes::Admit(const Client& client, const Command& command, Args args) {
  if (command.has_one_key_first && served_[SlotOf(args[1])]) [[likely]] {
    return Ok();
  }
  return Route(client, command, args);
}

[[gnu::noinline]] Status Routes::Route(const Client& client, const Command& command,
                                       Args args) const {
  // Each queued command is admitted again by itself.
  if (client.in_transaction && command.name == "exec") return CheckOneSlotIsQueued(client);

  CommonSlot keys;
  // A script that declares what it needs is admitted again for that, without its keys.
  const bool is_declaration = client.caller != nullptr && command.group == Group::kScripting;
  AddKeys(keys, is_declaration ? *commands_.all()[command.index] : command, args);
  const bool is_call = client.caller != nullptr && !is_declaration;
  if (keys.crossed) {
    return is_call ? Error(
                         "ERR Command '{}' in script attempted to access keys that don't hash to "
                         "the same slot",
                         command.name)
                   : Error(kCrossSlot);
  }
  if (!keys.slot || served_[*keys.slot]) return Ok();

  const Verdict verdict = Judge(client.principal(), command, *keys.slot);
  return is_call ? RefusalOfCall(verdict) : Refusal(client, verdict, *keys.slot);
}

// For a slot that is not in served_.
Routes::Verdict Routes::Judge(const Client& client, const Command& command, Slot slot) const {
  using enum Verdict;
  if (standing_ == Standing::kOutside) return kDown;
  if (owner_of_[slot] == kNobody) return kNotServed;
  if (!own_[slot]) return owners_[owner_of_[slot]].leader ? kMoved : kDown;

  const bool writes = NeedsPrimary(command);
  if (command.group == Group::kPubSub && !writes) return kRun;
  const bool reads_copy = client.reads_replicas && HasCopy();
  if (standing_ == Standing::kFollowing) {
    return !reads_copy ? kMoved : writes ? kOnlyPrimaryWrites : kRun;
  }
  const bool may_read = standing_ == Standing::kOutOfOffice || reads_copy;
  if (!reads_when_down_ || !may_read || held_[slot]) return kDown;
  return writes ? kOnlyReads : kRun;
}

Status Routes::Refusal(const Client& client, Verdict verdict, Slot slot) const {
  switch (verdict) {
    case Verdict::kRun:
      return Ok();
    case Verdict::kNotServed:
      return Error("CLUSTERDOWN Hash slot not served");
    case Verdict::kDown:
      return Error(kClusterDown);
    case Verdict::kOnlyReads:
      return Error("CLUSTERDOWN The cluster is down and only accepts read commands");
    default:
      const Member& leader = *owners_[owner_of_[slot]].leader;
      return Error("MOVED {} {}:{}", slot, addresses_.EndpointOf(leader),
                   Addresses::PortOf(leader, client));
  }
}

// The script may have written already, so its client must not be led to send it again.
Status Routes::RefusalOfCall(Verdict verdict) {
  switch (verdict) {
    case Verdict::kRun:
      return Ok();
    case Verdict::kNotServed:
      return Error("ERR Script attempted to access a slot not served");
    case Verdict::kDown:
      return Error("ERR Script attempted to access a key while the cluster is down");
    case Verdict::kOnlyReads:
      return Error(
          "ERR Script attempted to execute a write command while the cluster is down and readonly");
    case Verdict::kOnlyPrimaryWrites:
      return Error(kReadOnlyReplica);
    default:
      return Error("ERR Script attempted to access a non local key in a cluster node");
  }
}

bool Routes::MustWait(const Client& client, Database& /*db*/, const Command& command, Args args) {
  if (client.role != Client::Role::kOrdinary || command.group == Group::kCluster) return false;
  if (command.group == Group::kFeed && !IsRouted(command)) return false;
  // Out of office the gate keeps everything from held keys, and a refusal need not wait.
  const bool leads = standing_ == Standing::kLeading;
  // A script can reach keys that it has not named.
  if (command.group == Group::kScripting && command.keys[0]) return leads;
  CommonSlot keys;
  AddKeys(keys, command, args);
  if (keys.slot) return leads && held_[*keys.slot];
  return command.Has(kWrite | kReadOnly);
}

}  // namespace keybell::cluster
