#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/glob.h"
#include "cluster/commons.h"
#include "cluster/feeds/directory.h"
#include "cluster/feeds/partitions.h"
#include "engine/hooks.h"

namespace keybell::cluster {

class Router;

// A message is recorded once, by the node that it is published on. So a node that cannot record it,
// such as a replica or a primary without slots, sends the publisher to the owner of the channel's
// slot.
class PublisherGate final : public Gate {
 public:
  PublisherGate(Commons& commons, Router& router, const FeedDirectory& directory,
                const Partitions& partitions);

  // Call when the directory has been refreshed.
  void Update();
  Status Admit(const Client& client, const Command& command, Args args) override;

 private:
  struct Listener {
    std::string feed;
    Glob channels;
  };

  Commons& commons_;
  Router& router_;
  const FeedDirectory& directory_;
  const Partitions& partitions_;
  int64_t revision_ = 0;
  std::vector<Listener> listeners_;
};

}  // namespace keybell::cluster
