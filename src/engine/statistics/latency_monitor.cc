#include "engine/statistics/latency_monitor.h"

#include <algorithm>

namespace keybell {

LatencyMonitor::LatencyMonitor(const Clock& clock, Settings& settings) : clock_(clock) {
  settings.Add({"latency-monitor-threshold", IntegerValue(threshold_millis_, 0, INT64_MAX),
                "LATENCY keeps what took at least this many milliseconds; 0 keeps nothing."});
}

void LatencyMonitor::AddSpike(std::string_view event, int64_t millis) {
  const int64_t now = clock_.WallMicros() / kMicrosPerSecond;
  auto& [spikes, worst_millis] = histories_[event];
  worst_millis = std::max(worst_millis, millis);
  if (spikes.empty() || spikes.back().unix_seconds != now) spikes.push_back({now, 0});
  spikes.back().millis = std::max(spikes.back().millis, millis);
  if (spikes.size() > kSpikesKept) spikes.pop_front();
}

}  // namespace keybell
