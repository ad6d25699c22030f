#pragma once

#include <memory>

#include "base/result.h"

namespace keybell {

class Engine;
class Feeds;
class PubSub;
class Replication;
class Server;

// Cluster mode, with all its parts.
class Cluster {
 public:
  Cluster(Engine& engine, Server& server, Replication& replication, Feeds& feeds, PubSub& pubsub);
  ~Cluster();

  // These do nothing on a single server.

  // Call once the server listens, and before its data is loaded.
  Status Start();
  // Call once the server has stopped. Gives up the lease, so that a successor need not wait.
  void Leave();

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace keybell
