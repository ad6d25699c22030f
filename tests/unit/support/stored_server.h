#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/server_fixture.h"
#include "support/simulated_disk.h"
#include "support/simulated_worker.h"

namespace keybell {

class Replication;
class SimulatedNetwork;
class Storage;

// All keys as "<db> <key>", overdue or not, each with its type, deadlines and value.
using Contents = std::map<std::string, std::string>;

// One life of a server on a simulated disk. Destroying it writes nothing more.
class StoredServer {
 public:
  using Config = std::map<std::string, std::string>;

  StoredServer(FakeClock& clock, SimulatedDisk& disk, const Config& config = {}, uint64_t seed = 1);
  ~StoredServer();

  // These two give the error's text, or nothing. `meanwhile` runs before each turn while it loads.
  std::string Start(const std::function<void()>& meanwhile = {});
  std::string Check(bool repair);

  Engine& engine();
  Node& node() { return *node_; }
  Storage& storage() { return *storage_; }
  Replication& replication() { return *replication_; }
  SimulatedNetwork& network() { return *network_; }
  SimulatedWorker& log_worker() { return log_worker_; }
  SimulatedWorker& snapshot_worker() { return snapshot_worker_; }
  // Makes each reading of the steady clock take this long, so that jobs use up their slices.
  void set_tick(int64_t micros) { clock_.tick = micros; }

  Session Connect();
  // What the network server does after a turn's commands. All that a session can collect after it
  // would have reached its socket. Returns whether a job has more to do.
  bool EndTurn();
  // Takes turns until neither the jobs nor the workers have anything to do.
  void Settle();
  // Runs a command in a turn of its own, settles, and gives the reply.
  std::string Run(std::string_view line);

  std::string InfoField(std::string_view name) { return InfoFieldOf(engine(), name); }
  Contents contents();

 private:
  struct TickingClock final : Clock {
    explicit TickingClock(FakeClock& base) : fake(base) {}
    int64_t WallMicros() const override { return fake.wall; }
    int64_t SteadyMicros() const override { return fake.steady += tick; }

    FakeClock& fake;
    int64_t tick = 0;
  };

  TickingClock clock_;
  SimulatedDisk& disk_;
  std::unique_ptr<Node> node_;
  SimulatedWorker log_worker_;
  SimulatedWorker snapshot_worker_;
  std::unique_ptr<Storage> storage_;
  std::unique_ptr<SimulatedNetwork> network_;
  std::unique_ptr<Replication> replication_;
  Session session_;
};

}  // namespace keybell
