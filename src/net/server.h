#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"
#include "net/batch.h"
#include "net/connection.h"
#include "net/event_loop.h"
#include "net/listeners.h"

namespace keybell {

// Connects an engine to the network. Each turn reads and runs requests for a slice, gives the jobs
// theirs, and then sends once to each connection that has output.
class Server {
 public:
  explicit Server(Engine& engine);

  Status Listen() { return listeners_.Open(); }
  // Returns once the engine stops, which SIGTERM and SIGINT make it do.
  void Run();

 private:
  void ServeReady();
  void AttendToClients();

  Engine& engine_;
  EventLoop loop_;
  Alarm wall_alarm_;
  Alarm steady_alarm_;
  Listeners listeners_;
  Batch batch_;
  Connection::ReadyQueue ready_;
  std::unordered_map<uint64_t, Connection> connections_;
  std::vector<Client*> attending_;
};

}  // namespace keybell
