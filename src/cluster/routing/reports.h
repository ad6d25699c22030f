#pragma once

#include <string>
#include <string_view>

#include "cluster/commons.h"
#include "cluster/routing/addresses.h"
#include "cluster/routing/roster.h"
#include "cluster/routing/routes.h"
#include "engine/call.h"

namespace keybell::cluster {

// The subcommands of CLUSTER that describe its nodes, in the forms that Redis's clients read.
class Reports {
 public:
  Reports(Engine& engine, Replication& replication, const View& view, const Addresses& addresses,
          const Routes& routes);

 private:
  Status Slots(Call& call);
  Status Shards(Call& call);
  Status Nodes(Call& call);
  Status Replicas(Call& call);
  Status Info(Call& call);
  Status MyId(Call& call);
  Status MyShardId(Call& call);
  Status Links(Call& call);
  Status CountFailureReports(Call& call);

  void WriteAddress(Call& call, const Member& member) const;
  void WriteNode(Call& call, const Member& member, std::string_view role,
                 std::string_view health) const;
  // `replica` is null for the primary's.
  std::string LineOf(const Call& call, const ListedShard& shard,
                     const ListedShard::Replica* replica) const;

  Replication& replication_;
  const View& view_;
  const Addresses& addresses_;
  const Routes& routes_;
};

}  // namespace keybell::cluster
