#pragma once

#include <memory>

#include "cluster/commons.h"

namespace keybell::cluster {

class FeedHandoff;
class Router;

// Feeds that cover all shards. etcd holds their definitions, and each shard keeps one partition of
// each: an ordinary feed, whose key is in the shard's home slot.
class ClusterFeeds {
 public:
  ClusterFeeds(Commons& commons, Router& router);
  ~ClusterFeeds();

  // Call after the Router's, so that slots are awake by the time that this hears of them.
  void Start();

  FeedHandoff& handoff();

 private:
  class Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace keybell::cluster
