#include "engine/keyspace_jobs.h"

#include "engine/engine.h"
#include "engine/statistics/statistics.h"

namespace keybell {

void AddKeyspaceJobs(Engine& engine) {
  engine.AddJob([&engine, seen = uint64_t{0}](const TimeSlice& slice) mutable -> Wake {
    // Only to keep up with busy writers does expiry need its whole slice.
    constexpr uint64_t kFewCommands = 32;
    const bool quiet = engine.commands_processed() - seen < kFewCommands;
    seen = engine.commands_processed();
    const LatencyMonitor::Timer timer(engine.statistics().latency, "expire-cycle");
    const int64_t next =
        engine.keyspace().Expire(quiet ? TimeSlice(engine.clock(), kSliceMicros / 4) : slice);
    if (next <= engine.keyspace().now()) return Wake::Now();
    return {.wall = next > kNever / kMicrosPerMilli ? kNever : next * kMicrosPerMilli};
  });
  engine.AddJob([&engine, next = int64_t{0},
                 seen = uint64_t{0}](const TimeSlice& slice) mutable -> Wake {
    // Only commands and expiry start a resize, and one that waits a while costs only memory.
    constexpr int64_t kPeriod = 100 * kMicrosPerMilli;
    const uint64_t activity = engine.commands_processed() + engine.keyspace().stats().expired_keys;
    if (activity == seen) return {};
    if (slice.start() < next) return {.steady = next};
    const LatencyMonitor::Timer timer(engine.statistics().latency, "rehash-cycle");
    if (engine.keyspace().FinishResizes(slice)) return Wake::Now();
    seen = activity;
    next = slice.start() + kPeriod;
    return {};
  });
}

}  // namespace keybell
