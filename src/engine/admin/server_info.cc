#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <memory>

#include "base/version.h"
#include "engine/admin/admin.h"

namespace keybell {
namespace {

// How fast some counters have lately been rising.
class RecentRates {
 public:
  explicit RecentRates(Engine& engine) : engine_(engine) {}

  void Turn(int64_t now) {
    ++turns_;
    if (!samples_.empty() && now - samples_.back().time < kPeriod) return;
    if (samples_.size() == kSamples) samples_.pop_front();
    samples_.push_back(Take(now));
  }

  void Write(InfoWriter& out) const {
    const Sample now = Take(engine_.clock().SteadyMicros());
    const auto recent = std::ranges::find_if(samples_, [&now](const Sample& sample) {
      return now.time - sample.time <= kSamples * kPeriod;
    });
    const Sample& then = recent == samples_.end() ? now : *recent;
    const auto per_second = [&](uint64_t Sample::* counter) {
      return (now.*counter - then.*counter) * kMicrosPerSecond /
             std::max(now.time - then.time, kMicrosPerSecond);
    };
    const auto kilo = [](uint64_t bytes) {
      return fmt::format("{:.2f}", static_cast<double>(bytes) / kKiB);
    };
    out.Field("instantaneous_ops_per_sec", per_second(&Sample::commands));
    out.Field("instantaneous_input_kbps", kilo(per_second(&Sample::received)));
    out.Field("instantaneous_output_kbps", kilo(per_second(&Sample::sent)));
    out.Field("eventloop_cycles", turns_);
    out.Field("instantaneous_eventloop_cycles_per_sec", per_second(&Sample::turns));
  }

  void Reset() {
    samples_.clear();
    turns_ = 0;
  }

 private:
  static constexpr int64_t kPeriod = 100 * kMicrosPerMilli;
  static constexpr int kSamples = 16;

  struct Sample {
    int64_t time;
    uint64_t commands;
    uint64_t received;
    uint64_t sent;
    uint64_t turns;
  };

  Sample Take(int64_t now) const {
    return {now, engine_.commands_processed(), engine_.clients().bytes_received(),
            engine_.clients().bytes_sent(), turns_};
  }

  Engine& engine_;
  std::deque<Sample> samples_;
  uint64_t turns_ = 0;
};

void AddRates(Engine& engine) {
  const auto rates = std::make_shared<RecentRates>(engine);
  engine.AddJob([rates](const TimeSlice& slice) {
    rates->Turn(slice.start());
    return Wake{};
  });
  engine.info().Add("Stats", [rates](InfoWriter& out) { rates->Write(out); });
  engine.info().OnReset([rates] { rates->Reset(); });
}

std::string NewRunId() {
  return fmt::format("{:016x}{:016x}{:08x}", EntropySeed(), EntropySeed(), EntropySeed() >> 32);
}

void WriteServer(InfoWriter& out, Engine& engine, std::string_view run_id, int64_t started) {
  constexpr int64_t kSecondsPerDay = 86400;
  const int64_t uptime = (engine.clock().SteadyMicros() - started) / kMicrosPerSecond;
  static const std::string os = [] {
    utsname system{};
    uname(&system);
    return fmt::format("{} {} {}", system.sysname, system.release, system.machine);
  }();
  out.Field("redis_version", kRedisVersion);
  out.Field("keybell_version", Version());
  out.Field("redis_mode", engine.keyspace().by_slot() ? "cluster" : "standalone");
  out.Field("os", os);
  out.Field("arch_bits", 8 * sizeof(void*));
  out.Field("multiplexing_api", "epoll");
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
  info.Add("CPU", [](InfoWriter& out) {
    WriteCpu(out, RUSAGE_SELF, "");
    WriteCpu(out, RUSAGE_CHILDREN, "_children");
    WriteCpu(out, RUSAGE_THREAD, "_main_thread");
  });
  // Keybell never forks, but dashboards plot these.
  info.Add("Stats", [](InfoWriter& out) {
    out.Field("latest_fork_usec", 0);
    out.Field("total_forks", 0);
  });
  AddRates(engine);
}

}  // namespace keybell
