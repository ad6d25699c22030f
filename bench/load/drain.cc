#include "load/drain.h"

#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/numbers.h"
#include "load/cpu_time.h"
#include "load/worker.h"

namespace keybell::load {
namespace {

class Drain {
 public:
  explicit Drain(const Options& options) : options_(options), seen_(options.records) {}

  Status Connect() {
    for (int64_t i = 0; i < options_.connections; ++i) {
      KB_TRY(auto connection, Connection::Open(options_));
      KB_TRY(poller_.Watch(connection, i));
      workers_.emplace_back(std::move(connection), i, Worker::AtEnd::kStop);
    }
    return Ok();
  }

  Status Run() {
    const Worker::OnRecord count = [this](const Record& record) { return Count(record); };
    for (Worker& worker : workers_) KB_TRY(worker.AskForRecords());
    for (size_t working = workers_.size(); working > 0;) {
      KB_TRY(const auto ready, poller_.Wait(options_.patience_ms));
      if (ready.empty()) return Error("the server was silent for {} ms", options_.patience_ms);
      for (const uint32_t tag : ready) {
        KB_TRY(workers_[tag].Receive(count));
        if (workers_[tag].stopped()) --working;
      }
    }
    if (records_ == options_.records) return Ok();
    return Error("the workers got {} records, not {}", records_, options_.records);
  }

 private:
  Status Count(const Record& record) {
    const uint64_t seq = ParseUnsigned(record.seq).value_or(0);
    if (seq == 0 || seq > seen_.size()) return Error("a record has the seq '{}'", record.seq);
    if (seen_[seq - 1]) return Error("record {} came twice", seq);
    if (record.value.size() != 64) return Error("record {} lacks its 64-byte value", seq);
    seen_[seq - 1] = true;
    ++records_;
    return Ok();
  }

  const Options& options_;
  std::vector<Worker> workers_;
  Poller poller_;
  std::vector<bool> seen_;
  int64_t records_ = 0;
};

}  // namespace

Result<Figures> MeasureDrain(const Options& options) {
  Drain drain(options);
  KB_TRY(drain.Connect());
  KB_TRY(const double before, CpuSeconds(options.server_pid));
  const int64_t start = SystemClock().SteadyMicros();
  KB_TRY(drain.Run());
  Figures figures = {{"records", options.records},
                     {"seconds", Seconds(SystemClock().SteadyMicros() - start)}};
  KB_TRY(const double after, CpuSeconds(options.server_pid));
  if (options.server_pid != 0) figures.push_back({"server_cpu_seconds", after - before});
  return figures;
}

}  // namespace keybell::load
