#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/clock.h"
#include "base/histogram.h"
#include "base/random.h"
#include "engine/call.h"
#include "engine/client.h"
#include "engine/request.h"
#include "engine/statistics/latency_monitor.h"
#include "engine/statistics/slow_log.h"

namespace keybell {

struct CommandFigures {
  uint64_t calls = 0;
  uint64_t nanos = 0;
  uint64_t rejected = 0;  // before it ran
  uint64_t failed = 0;
  uint64_t slow_calls = 0;
  uint64_t slow_nanos = 0;
  uint64_t slowest_nanos = 0;
  std::unique_ptr<Histogram> histogram;  // of nanoseconds; null until a call is tracked
};

// Counts and times commands, and passes the slow ones on.
//
// Reading the clock costs a tenth of a quick command. So while such a command is called very often,
// only a random sample of its calls is timed, each standing for those before it. A slow call among
// the others shows in the time of what encloses it: a run of requests, a transaction or a script.
class CommandStatistics {
 public:
  // The most requests in a run.
  static constexpr size_t kLongestRun = 16;

  struct Mark {
    int64_t nanos;
    int64_t timed_nanos;
  };

  CommandStatistics(const Clock& clock, Settings& settings, SlowLog& slow_log,
                    LatencyMonitor& latency);
  CommandStatistics(const CommandStatistics&) = delete;
  CommandStatistics& operator=(const CommandStatistics&) = delete;
  ~CommandStatistics() { Reset(); }

  // Either counts the call and returns true, or leaves it to Now and EndCall.
  bool CountUntimed(const Client& client, const Command& command, Args args) {
    uint8_t& left = untimed_left_[command.index];
    if (left == 0 || args.size() > kMostUntimedWords || IsRerun(client, command)) return false;
    --left;
    return true;
  }
  Mark Now() const { return {clock_.QuickNanos(), timed_nanos_}; }
  void EndCall(const Call& call, Mark start, bool rerun);
  // For adjacent requests of one client. Returns the start of the next run.
  Mark EndRun(std::span<const Request> run, Mark start) {
    const Mark end = Now();
    if (const int64_t nanos = UntimedBetween(start, end); nanos >= kShortestStall) [[unlikely]] {
      NoteStall(run, start, nanos);
    }
    return end;
  }
  // When the last timed call ended.
  int64_t last_reading() const { return last_reading_; }
  // Of all timed calls so far.
  int64_t timed_nanos() const { return timed_nanos_; }

  void CountRejected(const Command& command) { ++RowOf(command).figures.rejected; }
  void CountFailed(const Command& command) { ++RowOf(command).figures.failed; }

  // Null if the command has not been used since the last reset.
  const CommandFigures* Find(const Command& command);
  bool tracks_latency() const { return tracks_latency_; }
  void Reset();

  // A blocked command that runs again is no new call.
  static bool IsRerun(const Client& client, const Command& command) {
    return command.Has(kBlocking) && client.waiter != nullptr;
  }

 private:
  static constexpr size_t kMostUntimedWords = 32;
  // With a lower threshold for SLOWLOG, every call is timed.
  static constexpr int64_t kShortestStall = kMicrosPerMilli * kNanosPerMicro;

  struct Row {
    CommandFigures figures;
    uint8_t untimed_allowed = 0;
    int64_t usual_nanos = 0;
    int64_t timed_at = 0;
    int64_t settled_untimed_at = 0;
  };

  static int64_t UntimedBetween(Mark start, Mark end) {
    return (end.nanos - start.nanos) - (end.timed_nanos - start.timed_nanos);
  }

  Row* FindRow(const Command& command);
  Row& RowOf(const Command& command);
  void Record(CommandFigures& figures, int64_t nanos, uint64_t calls);
  uint64_t Settle(size_t index, int64_t now);
  void SettleAll();
  bool samples() const;
  bool IsSlow(int64_t nanos) const;
  void NoteLatency(const Command& command, int64_t nanos);
  void NoteSlow(const Client& client, const Command& command, Args args, int64_t nanos);
  void NoteStall(std::span<const Request> run, Mark start, int64_t nanos);

  // These two go by Command::index.
  std::array<uint8_t, CommandTable::kMaxCommands> untimed_left_{};
  std::vector<std::unique_ptr<Row>> rows_;
  const Clock& clock_;
  SlowLog& slow_log_;
  LatencyMonitor& latency_;
  Random random_{0};
  int64_t histogram_bytes_ = 0;
  int64_t timed_nanos_ = 0;  // nested calls count once
  int64_t last_reading_ = 0;
  int64_t slow_micros_ = 10 * kMicrosPerMilli;
  bool tracks_latency_ = true;
};

}  // namespace keybell
