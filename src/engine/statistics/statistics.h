#pragma once

#include <string>
#include <string_view>

#include "engine/statistics/command_statistics.h"
#include "engine/statistics/error_counts.h"
#include "engine/statistics/latency_monitor.h"
#include "engine/statistics/slow_log.h"

namespace keybell {

// What the engine notes about its own work.
struct Statistics {
  Statistics(const Clock& clock, Settings& settings)
      : slow_log(clock, settings),
        latency(clock, settings),
        commands(clock, settings, slow_log, latency) {}

  // `command` is null if the request names none.
  void CountRefusal(const Client& client, const Command* command, std::string_view error);
  // An error that a script only passes on is not counted again.
  void CountFailure(const Call& call, std::string_view error);

  SlowLog slow_log;
  LatencyMonitor latency;
  ErrorCounts errors;
  CommandStatistics commands;

 private:
  void CountError(const Client& client, std::string_view error);

  std::string last_error_in_script_;
};

}  // namespace keybell
