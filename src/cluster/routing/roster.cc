#include "cluster/routing/roster.h"

#include <utility>

namespace keybell::cluster {
namespace {

ListedShard List(const View& view, const Shard& shard) {
  const Topology& topology = view.topology();
  const Member& self = view.self();
  const bool is_self = shard.primary.id == self.id;
  const Member* live = is_self ? &self : topology.FindMember(shard.primary.id);
  ListedShard listed{
      .primary = live != nullptr ? live : &shard.primary,
      .failed = is_self ? !view.in_office() : topology.LeaderOf(shard.name) == nullptr,
      .epoch = shard.epoch,
      .slots = &topology.HoldingOf(shard.name).slots};
  const auto add = [&](const Member& member) {
    if (member.shard != shard.name || member.id == shard.primary.id) return;
    listed.replicas.push_back({&member, shard.HasFollower(member.id)});
  };
  for (const auto& [id, member] : topology.members) add(member);
  if (topology.FindMember(self.id) == nullptr) add(self);
  return listed;
}

}  // namespace

std::vector<ListedShard> ListShards(const View& view) {
  std::vector<ListedShard> shards;
  for (const auto& [name, shard] : view.topology().shards) {
    ListedShard listed = List(view, shard);
    const bool lives = name == view.self().shard || !listed.replicas.empty() ||
                       view.topology().FindMember(shard.primary.id) != nullptr;
    if (lives || listed.slots->any()) shards.push_back(std::move(listed));
  }
  if (view.shard() == nullptr) shards.push_back({&view.self(), true, 0, &view.holding().slots});
  return shards;
}

}  // namespace keybell::cluster
