#pragma once

#include <memory>

#include "base/result.h"
#include "cluster/commons.h"

namespace keybell::cluster {

// Pub/sub across the cluster. Every message has one origin, a primary, which sends it to its own
// subscribers, to its replicas by replication, and to each node of another shard that has told it
// of a matching topic. No node passes on what it got from another, so nobody hears a message twice.
class Bus {
 public:
  explicit Bus(const Commons& commons);
  ~Bus();

  Status Start();

 private:
  class Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace keybell::cluster
