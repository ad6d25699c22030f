#pragma once

#include <cstdint>
#include <string>

#include "base/clock.h"
#include "engine/settings.h"

namespace keybell::cluster {

// The settings that place a node in a cluster.
struct Options {
  void AddTo(Settings& settings);

  int64_t lease_micros() const { return lease_seconds * kMicrosPerSecond; }

  bool enabled = false;
  std::string name = "keybell";
  std::string shard;
  int64_t lease_seconds = 3;
  bool no_failover = false;

  std::string announced_host;
  std::string announced_hostname;
  int64_t announced_port = 0;
  int64_t announced_tls_port = 0;
};

}  // namespace keybell::cluster
