#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/bytes.h"
#include "base/clock.h"
#include "engine/settings.h"
#include "replication/network.h"
#include "replication/supervisor.h"

namespace keybell {

// Replication's settings.
struct ReplicationOptions {
  // `rules_changed` is called after a change of those that decide which commands are admitted.
  void AddTo(Settings& settings, const std::function<Status()>& rules_changed);

  int64_t timeout_micros() const { return timeout_seconds * kMicrosPerSecond; }
  bool needs_replicas() const { return min_replicas > 0 && max_lag_seconds > 0; }

  Supervisor* supervisor = nullptr;

  // A replica's. One that a supervisor has yet to give a primary has an empty address.
  std::optional<Address> primary;
  std::string user;
  std::string password;
  bool read_only = true;
  bool serve_stale = true;
  bool ignore_memory_limit = true;
  int64_t priority = 100;
  bool announced = true;
  std::string announced_host;
  int64_t announced_port = 0;

  // A primary's.
  size_t backlog_size = 10 * kMiB;
  int64_t backlog_seconds = 3600;
  int64_t ping_seconds = 10;
  int64_t min_replicas = 0;
  int64_t max_lag_seconds = 10;
  int64_t stop_wait_seconds = 10;

  int64_t timeout_seconds = 60;
};

// The words of REPLICAOF. NO ONE is no address.
Result<std::optional<Address>> ParsePrimary(std::string_view host, std::string_view port);

}  // namespace keybell
