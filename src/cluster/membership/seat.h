#pragma once

#include "cluster/etcd/etcd.h"
#include "cluster/membership/options.h"
#include "cluster/view.h"

namespace keybell {

class Engine;
class Replication;

namespace cluster {

// What the pieces of membership share. None of it needs a network, so they also run in-process.
struct Seat {
  Engine& engine;
  Replication& replication;
  Etcd& etcd;
  const View& view;
  const Options& options;
};

}  // namespace cluster
}  // namespace keybell
