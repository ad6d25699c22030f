#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "cluster/topology.h"
#include "engine/call.h"

namespace keybell::cluster {

inline constexpr std::string_view kClusterDown = "CLUSTERDOWN The cluster is down";

// What this node knows of the cluster and of its own part in it. Only Membership changes that.
class View {
 public:
  bool enabled() const { return enabled_; }
  // The error that a cluster's commands give on a single server.
  Status CheckEnabled() const { return enabled_ ? Ok() : Error(kClusterDisabled); }

  const Member& self() const { return self_; }
  // Empty until this node has joined. It is kept while etcd is out of reach.
  const Topology& topology() const { return topology_; }
  // This node's own. The shard is null until it has had a primary.
  const Shard* shard() const { return topology_.FindShard(self_.shard); }
  const Holding& holding() const { return topology_.HoldingOf(self_.shard); }

  // The epoch in which this node is its shard's primary, or 0. Work that it began in one epoch
  // must not go on in another.
  int64_t term() const { return term_; }
  // Whether it is the primary, and sure of its lease. Nothing may be written otherwise.
  bool in_office() const { return term_ != 0 && has_lease_; }
  // Without it, the topology may be out of date.
  bool has_lease() const { return has_lease_; }
  // Makes a transaction happen only while this node leads in its present term.
  void RequireTerm(Etcd::Transaction& transaction) const {
    transaction.Require(LeaderKey(self_.shard), term_ != 0 ? shard()->leader_revision : -1);
  }

  // `changed` is called between commands, after a change of any of this or of any record in etcd.
  // Pointers into the topology last until then.
  void OnChange(std::function<void()> changed) { listeners_.push_back(std::move(changed)); }

 private:
  friend class Membership;

  bool enabled_ = false;
  Member self_;
  Topology topology_;
  int64_t term_ = 0;
  bool has_lease_ = false;
  std::vector<std::function<void()>> listeners_;
};

}  // namespace keybell::cluster
