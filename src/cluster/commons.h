#pragma once

#include "cluster/etcd/etcd.h"
#include "cluster/safekeeping.h"
#include "cluster/view.h"

namespace keybell {

class Engine;
class Feeds;
class PubSub;
class Replication;
class Server;

namespace cluster {

// What the parts of cluster mode share. Each is made on every server, to add its commands and
// settings, and is started only in a cluster: only then does it add jobs and hooks.
struct Commons {
  Engine& engine;
  Server& server;
  Replication& replication;
  Feeds& feeds;
  PubSub& pubsub;
  Etcd& etcd;
  View& view;
  Safekeeping& safekeeping;
};

}  // namespace cluster
}  // namespace keybell
