#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cluster/etcd/etcd.h"
#include "cluster/slot_map.h"

namespace keybell::cluster {

// The keys of the records that Topology reads. docs/file-formats.md has their values.
inline constexpr std::string_view kClusterKey = "cluster";
inline constexpr std::string_view kSlotsKey = "slots";
std::string MemberKey(std::string_view id);
std::string ShardKey(std::string_view shard);
std::string LeaderKey(std::string_view shard);

// A node, as it announces itself.
struct Member {
  std::string Format() const;
  bool HasAddressOf(const Member& other) const;

  std::string id;
  std::string shard;
  std::string host;      // an address at which others reach it
  std::string hostname;  // if it announces one
  int port = 0;          // 0 if it has none
  int tls_port = 0;
  int64_t lease = 0;
  bool stands = true;  // whether it takes over unasked
};

struct Shard {
  static Result<Shard> Parse(std::string_view name, std::string_view record);
  std::string Format() const;
  // Whether its primary holds the lease. If not, an election is due.
  bool has_leader() const { return leader_revision != 0; }
  bool HasFollower(std::string_view id) const;

  std::string name;
  int64_t epoch = 0;  // rises with each election
  Member primary;     // of that epoch, as it was when it won
  // The IDs of the replicas that may succeed it. No other counts for WAIT.
  std::vector<std::string> followers;

  int64_t revision = 0;
  // Of its LeaderKey, which is written once in an epoch. Require it, and a transaction happens only
  // while that primary leads.
  int64_t leader_revision = 0;
  int64_t leader_lease = 0;
};

// Makes `primary` lead the shard in its next epoch, unless the shard has changed meanwhile.
Etcd::Transaction NextEpoch(const Shard& shard, const Member& primary,
                            std::vector<std::string> followers);

// Who is in the cluster, and who has which slots, at one instant.
struct Topology {
  static Result<Topology> Read(const Etcd::Records& records);
  static std::string FormatCluster(std::string_view id);

  // These give null if there is none.
  const Member* FindMember(std::string_view id) const;
  const Shard* FindShard(std::string_view name) const;
  const Member* LeaderOf(std::string_view shard) const;

  // Whether it has no slot and no node, so that it may never come back.
  bool IsRetired(std::string_view shard) const;
  // Empty if it has nothing.
  const Holding& HoldingOf(std::string_view shard) const;

  std::string cluster_id;                              // empty until a node founds it
  std::map<std::string, Member, std::less<>> members;  // that are alive, by ID
  std::map<std::string, Shard, std::less<>> shards;    // also those with no slot or no live member
  SlotMap slots;
  int64_t slots_revision = 0;
};

}  // namespace keybell::cluster
