#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/stored_server.h"

namespace keybell {

// A whole server on a simulated disk, with limits under which no input takes long or much memory.
class BoundedServer {
 public:
  explicit BoundedServer(const StoredServer::Config& config = {});

  StoredServer& stored() { return server_; }
  SimulatedDisk& disk() { return disk_; }
  Engine& engine() { return server_.engine(); }

  // The reply as text, as a Session gives it.
  std::string Run(const std::vector<std::string>& words);
  // Lets the jobs finish, and lowers any limit that a command has raised.
  void Settle();
  void Advance(int64_t millis);
  std::string TakeOutput(Client& client);

  // Each value can be walked, and survives DUMP and RESTORE.
  void CheckValues();
  // If the log is on, a server starts on it after a kill, and has a primary's data.
  void CheckRestart();

 private:
  void Bound(std::string_view setting, size_t most);

  LogCapture log_{LogLevel::kNothing};
  FakeClock clock_;
  SimulatedDisk disk_{clock_};
  StoredServer server_;
  Session session_ = server_.Connect();
};

}  // namespace keybell
