#pragma once

#include <optional>

#include "net/server.h"
#include "replication/network.h"

namespace keybell {

// The real network.
class ServerNetwork final : public Network {
 public:
  ServerNetwork(Engine& engine, Server& server) : engine_(engine), server_(server) {}

  void StartDial(const Address& primary, int64_t timeout_micros) override;
  Result<Client*> ContinueDial(Wake& wake) override;
  void CancelDial() override { dial_.reset(); }
  int64_t port() override;
  void WakeJobs() override { server_.Wake(); }
  void ServeClients() override { server_.TurnWithoutWaiting(); }

 private:
  Engine& engine_;
  Server& server_;
  std::optional<Dial> dial_;
};

}  // namespace keybell
