#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace keybell::load {

struct Command {
  std::string text;
  std::string expected;
};

// The command line. kUsage explains each field.
struct Options {
  std::string mode;

  int64_t port = 0;
  std::string unix_socket;
  bool resp3 = false;
  bool tls = false;
  int64_t server_pid = 0;
  int64_t patience_ms = 60'000;

  std::vector<Command> round;
  int64_t connections = 50;
  int64_t pipeline = 32;
  int64_t requests = 0;
  int64_t duration_ms = 0;
  int64_t cpu_ms = 0;
  int64_t warm_up_ms = 0;
  int64_t seed = 1;

  std::string subscribe;
  int64_t subscribers = 1;
  int64_t subscriptions = 1;
  int64_t http_port = 0;
  int64_t messages_per_round = -1;  // only counted

  int64_t keys = 2000;
  int64_t spread_ms = 2000;

  int64_t records = 0;
};

extern const std::string_view kUsage;

Result<Options> ParseOptions(std::span<const std::string_view> args);

}  // namespace keybell::load
