#include "cluster/cluster.h"

#include <chrono>
#include <thread>

#include "cluster/bus/bus.h"
#include "cluster/commons.h"
#include "cluster/etcd/gateway.h"
#include "cluster/feeds/cluster_feeds.h"
#include "cluster/membership/membership.h"
#include "cluster/membership/own_address.h"
#include "cluster/moves/mover.h"
#include "cluster/routing/router.h"
#include "net/server.h"
#include "replication/replication.h"

namespace keybell {

using namespace cluster;

struct Cluster::Parts {
  Engine& engine;
  Server& server;
  Replication& replication;
  Feeds& feeds;
  PubSub& pubsub;
  View view{};
  std::unique_ptr<Gateway> gateway = Gateway::Make(engine, server);
  Membership membership{engine, replication, *gateway, view};
  cluster::Commons commons{engine, server,   replication, feeds,
                           pubsub, *gateway, view,        membership.safekeeping()};
  Router router{engine, replication, pubsub, view};
  ClusterFeeds cluster_feeds{commons, router};
  Mover mover{commons, router, cluster_feeds.handoff()};
  Bus bus{commons};
};

Cluster::Cluster(Engine& engine, Server& server, Replication& replication, Feeds& feeds,
                 PubSub& pubsub)
    : parts_(new Parts{engine, server, replication, feeds, pubsub}) {
  parts_->membership.AddCommands();
}

Cluster::~Cluster() = default;

Status Cluster::Start() {
  Parts& parts = *parts_;
  const Options& options = parts.membership.options();
  if (!options.enabled) return Identity::CheckAbsent(parts.replication.storage().disk().files);
  KB_TRY(parts.gateway->Start(fmt::format("/keybell/{}/", options.name)));
  KB_TRY(parts.membership.Start(
      {[&parts, &options](Member& self) { Locate(parts.commons, options, self); },
       [&parts] { return parts.server.tls().for_replication(); }}));
  parts.router.Start();
  parts.cluster_feeds.Start();
  parts.mover.Start();
  KB_TRY(parts.bus.Start());
  return Ok();
}

void Cluster::Leave() {
  if (!parts_->view.enabled()) return;
  const auto done = std::make_shared<bool>(false);
  parts_->membership.Leave([done] { *done = true; });
  for (const TimeSlice patience(parts_->engine.clock(), kMicrosPerSecond);
       !*done && !patience.IsOver();) {
    parts_->gateway->Advance();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    parts_->server.loop().Turn(false);
  }
}

}  // namespace keybell
