#pragma once

#include <cstddef>
#include <cstdint>
#include <list>

#include "cluster/bus/mirror.h"
#include "engine/reply_holds.h"

namespace keybell::cluster {

// While this node has subscribers, listens for them to every node of the other shards. Its own
// shard's messages come by replication.
class Mirrors {
 public:
  Mirrors(const Commons& commons, BusFigures& figures);

  // The client's confirmation then waits until the other shards' primaries know of the topic.
  void Add(Client& client, TopicKind kind, Topic& topic);
  void Remove(const Topic& topic);
  void NoteNewTopology() { outdated_ = true; }
  Wake Run(const TimeSlice& slice);

  size_t CountLinks(bool established) const;

 private:
  void FollowTopology();

  const Commons commons_;
  BusFigures& figures_;
  Interests interests_;
  uint64_t last_serial_ = 0;
  ReplyHolds confirmations_;
  std::list<Mirror> mirrors_;
  bool outdated_ = true;
  int64_t kept_until_ = 0;
  int64_t awaits_joining_until_ = kNever;
};

}  // namespace keybell::cluster
