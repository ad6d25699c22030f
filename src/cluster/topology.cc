#include "cluster/topology.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "cluster/fields.h"

namespace keybell::cluster {
namespace {

constexpr int64_t kFormat = 1;
constexpr std::string_view kMembers = "members/";
constexpr std::string_view kShards = "shards/";

Fields AddressFields(const Member& member) {
  Fields fields;
  fields.Set("host", member.host).Set("hostname", member.hostname);
  return fields.Set("port", member.port).Set("tls-port", member.tls_port);
}

Member MemberAt(const Fields& address, std::string_view id, std::string_view shard) {
  return {.id = std::string(id),
          .shard = std::string(shard),
          .host = address.Text("host"),
          .hostname = address.Text("hostname"),
          .port = static_cast<uint16_t>(address.Number("port")),
          .tls_port = static_cast<uint16_t>(address.Number("tls-port"))};
}

Status ReadRecord(std::string_view key, const Etcd::Record& record, Topology& topology) {
  if (key == kSlotsKey) {
    KB_TRY(topology.slots, ParseSlotMap(record.value));
    topology.slots_revision = record.revision;
  } else if (key == kClusterKey) {
    KB_TRY(const Fields fields, Fields::Parse(record.value));
    if (fields.Number("format") != kFormat) return Error("it needs another version of Keybell");
    topology.cluster_id = fields.Text("id");
  } else if (key.starts_with(kMembers)) {
    KB_TRY(const Fields fields, Fields::Parse(record.value));
    Member member = MemberAt(fields, key.substr(kMembers.size()), fields.Text("shard"));
    member.lease = record.lease;
    member.stands = fields.Number("stands") != 0;
    topology.members.emplace(key.substr(kMembers.size()), std::move(member));
  } else if (key.starts_with(kShards)) {
    KB_TRY(Shard shard, Shard::Parse(key.substr(kShards.size()), record.value));
    shard.revision = record.revision;
    topology.shards.emplace(key.substr(kShards.size()), std::move(shard));
  }
  return Ok();
}

template <typename Map>
const Map::mapped_type* FindIn(const Map& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace

std::string MemberKey(std::string_view id) { return fmt::format("{}{}", kMembers, id); }
std::string ShardKey(std::string_view shard) { return fmt::format("{}{}", kShards, shard); }
std::string LeaderKey(std::string_view shard) { return fmt::format("leaders/{}", shard); }

std::string Member::Format() const {
  return AddressFields(*this).Set("shard", shard).Set("stands", int64_t{stands}).Format();
}

bool Member::HasAddressOf(const Member& other) const {
  return host == other.host && port == other.port && tls_port == other.tls_port;
}

bool Shard::HasFollower(std::string_view id) const { return std::ranges::count(followers, id) > 0; }

Result<Shard> Shard::Parse(std::string_view name, std::string_view record) {
  KB_TRY(const Fields fields, Fields::Parse(record));
  return Shard{std::string(name), fields.Number("epoch"),
               MemberAt(fields, fields.Text("primary"), name), fields.List("followers")};
}

std::string Shard::Format() const {
  Fields fields = AddressFields(primary);
  return fields.Set("epoch", epoch).Set("primary", primary.id).Set("followers", followers).Format();
}

Etcd::Transaction NextEpoch(const Shard& shard, const Member& primary,
                            std::vector<std::string> followers) {
  Etcd::Transaction transaction;
  transaction.Require(ShardKey(shard.name), shard.revision);
  transaction.Require(LeaderKey(shard.name), shard.leader_revision);
  transaction.Put(ShardKey(shard.name),
                  Shard{shard.name, shard.epoch + 1, primary, std::move(followers)}.Format());
  transaction.Put(LeaderKey(shard.name), primary.id, primary.lease);
  return transaction;
}

std::string Topology::FormatCluster(std::string_view id) {
  return Fields().Set("id", id).Set("format", kFormat).Format();
}

Result<Topology> Topology::Read(const Etcd::Records& records) {
  Topology topology;
  for (const auto& [key, record] : records) {
    if (const Status read = ReadRecord(key, record, topology); !read.ok()) {
      return Error("cannot read the record {} in etcd: {}", Quote(key), read.message());
    }
  }
  for (auto& [name, shard] : topology.shards) {
    if (const Etcd::Record* leader = FindIn(records, LeaderKey(name))) {
      shard.leader_revision = leader->revision;
      shard.leader_lease = leader->lease;
    }
  }
  return topology;
}

const Member* Topology::FindMember(std::string_view id) const { return FindIn(members, id); }

const Shard* Topology::FindShard(std::string_view name) const { return FindIn(shards, name); }

const Member* Topology::LeaderOf(std::string_view shard) const {
  const Shard* found = FindShard(shard);
  return found != nullptr && found->has_leader() ? FindMember(found->primary.id) : nullptr;
}

bool Topology::IsRetired(std::string_view shard) const {
  const auto is_member = [shard](const auto& node) { return node.second.shard == shard; };
  return HoldingOf(shard).slots.none() && std::ranges::none_of(members, is_member);
}

const Holding& Topology::HoldingOf(std::string_view shard) const {
  static const Holding kNothing;
  const Holding* holding = FindIn(slots, shard);
  return holding != nullptr ? *holding : kNothing;
}

}  // namespace keybell::cluster
