#pragma once

#include <memory>

#include "cluster/commons.h"

namespace keybell::cluster {

class FeedHandoff;
class Router;

// Moves slots between shards, as CLUSTER REBALANCE asks.
class Mover {
 public:
  Mover(Commons& commons, Router& router, FeedHandoff& feeds);
  ~Mover();

  void Start();

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace keybell::cluster
