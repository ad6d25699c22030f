#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <deque>

#include "base/version.h"
#include "engine/admin/admin.h"

namespace keybell {
namespace {

// How fast a counter has lately been rising.
class RecentRate {
 public:
  void Observe(int64_t now, uint64_t count) {
    if (!samples_.empty() && now - samples_.back().time < kPeriod) return;
    if (samples_.size() == kSamples) samples_.pop_front();
    samples_.push_back({now, count});
  }

  uint64_t PerSecond(int64_t now, uint64_t count) const {
    for (const Sample& sample : samples_) {
      const int64_t age = now - sample.time;
      if (age > kSamples * kPeriod) continue;
      return (count - sample.count) * kMicrosPerSecond / std::max(age, kMicrosPerSecond);
    }
    return 0;
  }

 private:
  static constexpr int64_t kPeriod = 100 * kMicrosPerMilli;
  static constexpr int kSamples = 16;

  struct Sample {
    int64_t time;
    uint64_t count;
  };
  std::deque<Sample> samples_;
};

void AddCommandRate(Engine& engine) {
  const auto rate = std::make_shared<RecentRate>();
  engine.AddJob([&engine, rate](const TimeSlice& slice) {
    rate->Observe(slice.start(), engine.commands_processed());
    return Wake{};
  });
  engine.info().Add("Stats", [&engine, rate](InfoWriter& out) {
    out.Field("instantaneous_ops_per_sec",
              rate->PerSecond(engine.clock().SteadyMicros(), engine.commands_processed()));
  });
  engine.info().OnReset([rate] { *rate = {}; });
}

std::string NewRunId() {
  return fmt::format("{:016x}{:016x}{:08x}", EntropySeed(), EntropySeed(), EntropySeed() >> 32);
}

void WriteServer(InfoWriter& out, Engine& engine, std::string_view run_id, int64_t started) {
  constexpr int64_t kSecondsPerDay = 86400;
  const int64_t uptime = (engine.clock().SteadyMicros() - started) / kMicrosPerSecond;
  utsname system{};
  uname(&system);
  out.Field("redis_version", kRedisVersion);
  out.Field("keybell_version", Version());
  out.Field("redis_mode", "standalone");
  out.Field("os", fmt::format("{} {} {}", system.sysname, system.release, system.machine));
  out.Field("arch_bits", 8 * sizeof(void*));
  out.Field("process_id", getpid());
  out.Field("run_id", run_id);
  out.Field("server_time_usec", engine.keyspace().now_micros());
  out.Field("uptime_in_seconds", uptime);
  out.Field("uptime_in_days", uptime / kSecondsPerDay);
}

void WriteCpu(InfoWriter& out, int whose, std::string_view suffix) {
  const auto seconds = [](timeval t) { return fmt::format("{}.{:06}", t.tv_sec, t.tv_usec); };
  rusage usage{};
  getrusage(whose, &usage);
  out.Field(fmt::format("used_cpu_sys{}", suffix), seconds(usage.ru_stime));
  out.Field(fmt::format("used_cpu_user{}", suffix), seconds(usage.ru_utime));
}

}  // namespace

void AddServerInfo(Engine& engine) {
  Info& info = engine.info();
  info.Add("Server", [&engine, run_id = NewRunId(), started = engine.clock().SteadyMicros()](
                         InfoWriter& out) { WriteServer(out, engine, run_id, started); });
  info.Add("Replication", [](InfoWriter& out) {
    out.Field("role", "master");
    out.Field("connected_slaves", 0);
  });
  info.Add("CPU", [](InfoWriter& out) {
    WriteCpu(out, RUSAGE_SELF, "");
    WriteCpu(out, RUSAGE_THREAD, "_main_thread");
  });
  info.Add("Cluster", [](InfoWriter& out) { out.Field("cluster_enabled", 0); });
  AddCommandRate(engine);
}

}  // namespace keybell
