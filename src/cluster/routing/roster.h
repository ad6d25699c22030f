#pragma once

#include <cstdint>
#include <vector>

#include "cluster/view.h"

namespace keybell::cluster {

// A shard, as clients are told of it.
struct ListedShard {
  struct Replica {
    const Member* member;
    bool follows;  // it has the data, and may succeed the primary
  };

  const Member* primary;  // the last one, if it has failed
  bool failed;
  int64_t epoch;
  const SlotSet* slots;
  std::vector<Replica> replicas;
};

// The shards that have slots or live nodes. This node is always among them.
// The pointers last until the view changes.
std::vector<ListedShard> ListShards(const View& view);

}  // namespace keybell::cluster
