#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "app/node.h"
#include "cluster/membership/membership.h"
#include "cluster/routing/router.h"
#include "support/simulated_etcd.h"
#include "support/wire.h"

namespace keybell::cluster {

// The nodes of one shard with their disks, their links and an etcd, all on one fake clock.
class SimulatedShard {
 public:
  static constexpr int64_t kStepMillis = 50;

  struct Process {
    Process(SimulatedShard& shard, SimulatedDisk& disk, const StoredServer::Config& config)
        : server(shard.clock, disk), etcd(shard.etcd) {
      static constexpr CommandRow kContainer[] = {{"cluster", nullptr, -2}};
      if (shard.routes) {
        router.emplace(engine, server.replication(), server.node().pubsub(), view);
      } else {
        engine.commands().Add(Group::kCluster, kContainer);
      }
      membership.AddCommands();
      engine.AddJob([this](const TimeSlice& /*slice*/) {
        etcd.Deliver();
        return Wake{};
      });
      for (const auto& [name, value] : config) {
        const Settings::Assignment assignment{engine.settings().Find(name), value};
        EXPECT_EQ(Settings::Change({&assignment, 1}).cause.message(), "");
      }
    }

    StoredServer server;
    Engine& engine = server.engine();
    SimulatedEtcdClient etcd;
    View view;
    Membership membership{engine, server.replication(), etcd, view};
    std::optional<Router> router;
  };

  struct Host {
    Process* operator->() const { return process.get(); }
    bool runs() const { return process != nullptr && !frozen && !process->engine.stopping(); }
    // On a connection of its own, which a lapsing lease may close.
    std::string Run(std::string_view line) const {
      Session session = process->server.Connect();
      session.SendLine(line);
      process->server.Settle();
      std::string reply = session.Received();
      session.Close();
      return reply;
    }

    int port;
    StoredServer::Config config;
    std::unique_ptr<SimulatedDisk> disk;
    std::unique_ptr<Process> process;
    bool frozen = false;
    bool link_stalls = false;
    Wire wire;
    Host* wired_to = nullptr;
  };

  Host& Add(StoredServer::Config config = {}) {
    config.insert({{"cluster-enabled", "yes"}, {"cluster-shard", "a"}});
    const int port = static_cast<int>(hosts.size()) + 1;
    Host& host = hosts.emplace_back(port, config, std::make_unique<SimulatedDisk>(clock));
    host.disk->Put(Identity::kFile, fmt::format("node {:040}", port));
    return host;
  }

  // Gives the error, or nothing.
  std::string Start(Host& host) {
    host.process = std::make_unique<Process>(*this, *host.disk, host.config);
    const auto locate = [&host](Member& self) {
      self.host = "host";
      self.port = host.port;
    };
    const Status started = host->membership.Start({locate, [] { return false; }});
    if (started.ok() && routes) host->router->Start();
    return started.ok() ? host->server.Start() : std::string(started.message());
  }

  void Kill(Host& victim) {
    for (Host& host : hosts) {
      if (&host == &victim || host.wired_to == &victim) Unplug(host);
    }
    std::unique_ptr<SimulatedDisk> left = victim.disk->AfterKill();
    victim.process.reset();
    victim.disk = std::move(left);
  }

  void Stop(Host& host) {
    EXPECT_TRUE(host->engine.Stop({.now = true}).ok());
    bool done = false;
    host->membership.Leave([&done] { done = true; });
    while (!done) host->etcd.Deliver();
    Kill(host);
  }

  void Step() {
    clock.steady += kStepMillis * kMicrosPerMilli;
    clock.wall += kStepMillis * kMicrosPerMilli;
    etcd.EndOverdueLeases();
    for (Host& host : hosts) {
      if (!host.runs()) continue;
      host->server.Settle();
      Carry(host);
    }
  }
  void Pass(int64_t millis) {
    for (; millis > 0; millis -= kStepMillis) Step();
  }

  // The one in office with the latest epoch, or null.
  Host* primary() {
    Host* found = nullptr;
    for (Host& host : hosts) {
      if (!host.runs() || !host->view.in_office()) continue;
      if (found == nullptr || host->view.term() > (*found)->view.term()) found = &host;
    }
    return found;
  }
  Shard shard() const { return Topology::Read(etcd.records())->shards.at("a"); }

  bool routes = false;  // whether nodes redirect clients
  LogCapture log;
  FakeClock clock;
  SimulatedEtcd etcd{clock};
  std::deque<Host> hosts;

 private:
  static void Unplug(Host& host) {
    host.wire.Close();
    host.wired_to = nullptr;
    if (Client* link = host->server.network().link()) host->engine.clients().Disconnect(*link);
  }

  void Carry(Host& host) {
    // A link that it has replaced is no longer found, but its far end is still there.
    Client* link = host->server.network().link();
    if (link == nullptr) return;
    Host& target = hosts[host->server.network().dialled_port() - 1];
    if (link->bytes_sent == 0 || host.wired_to != &target) host.wire.Close();
    host.wired_to = &target;
    if (target.process == nullptr || link->state == Client::State::kDropped) return Unplug(host);
    if (!target.runs() || host.link_stalls) return;
    host.wire.CarryToPrimary(host->server, target->server);
    target->server.Settle();
    host.wire.CarryToReplica(host->server, target->server);
  }
};

}  // namespace keybell::cluster
