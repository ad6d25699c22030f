#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "support/stored_server.h"

namespace keybell {

// A data folder, and one server after another on it.
class StorageFixture : public testing::Test {
 protected:
  using Config = StoredServer::Config;

  static constexpr const char* kManifest = "appendonlydir/appendonly.aof.manifest";
  static constexpr const char* kFirstIncrement = "appendonlydir/appendonly.aof.1.incr.aof";

  // Kills the server, if there is one, and makes another without starting it.
  StoredServer& Replace(const Config& config = {}) {
    server_.reset();
    disk_ = disk_->AfterKill();
    log_.emplace();
    server_ = std::make_unique<StoredServer>(clock_, *disk_, config);
    return *server_;
  }
  // Gives the error's text, or nothing.
  std::string TryToStart(const Config& config = {}) { return Replace(config).Start(); }
  void Start(const Config& config = {}) { ASSERT_EQ(TryToStart(config), ""); }

  void SetFiles(const std::map<std::string, std::string>& files) {
    server_.reset();
    disk_ = std::make_unique<SimulatedDisk>(clock_);
    for (const auto& [path, bytes] : files) disk_->Put(path, bytes);
  }

  std::string Run(std::string_view line) { return server_->Run(line); }
  std::string InfoField(std::string_view name) { return server_->InfoField(name); }
  void Advance(int64_t millis) {
    clock_.wall += millis * kMicrosPerMilli;
    clock_.steady += millis * kMicrosPerMilli;
    if (server_) server_->Settle();
  }
  // The lines of the server's log since the last call.
  std::string TakeLog() {
    std::string text;
    for (const std::string& line : log_->Take()) text.append(line).append("\n");
    return text;
  }

  std::optional<LogCapture> log_;
  FakeClock clock_;
  std::unique_ptr<SimulatedDisk> disk_ = std::make_unique<SimulatedDisk>(clock_);
  std::unique_ptr<StoredServer> server_;
};

}  // namespace keybell
