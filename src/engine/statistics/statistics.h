#pragma once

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

  SlowLog slow_log;
  LatencyMonitor latency;
  ErrorCounts errors;
  CommandStatistics commands;
};

}  // namespace keybell
