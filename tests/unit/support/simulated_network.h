#pragma once

#include <functional>
#include <utility>

#include "engine/engine.h"
#include "replication/network.h"

namespace keybell {

// A replica's network, on which the test is the wire. Every dial succeeds at once.
class SimulatedNetwork final : public Network {
 public:
  SimulatedNetwork(Engine& engine, std::function<void()> turn)
      : engine_(engine), turn_(std::move(turn)) {}

  // The replica's end of the latest connection, until it is disconnected.
  Client* link() { return engine_.clients().Find(link_id_); }

  int dialled_port() const { return dialled_port_; }

  void StartDial(const Address& primary, int64_t /*timeout_micros*/) override {
    dialled_port_ = primary.port;
  }
  Result<Client*> ContinueDial(Wake& /*wake*/) override {
    Client& client = engine_.clients().ConnectToPrimary({"127.0.0.1:7000", "127.0.0.1:50001"});
    link_id_ = client.id;
    return &client;
  }
  void CancelDial() override {}
  int64_t port() override { return 6379; }
  void WakeJobs() override {}
  void ServeClients() override { turn_(); }

 private:
  Engine& engine_;
  std::function<void()> turn_;
  uint64_t link_id_ = 0;
  int dialled_port_ = 0;
};

}  // namespace keybell
