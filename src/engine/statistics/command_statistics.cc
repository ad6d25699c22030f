#include "engine/statistics/command_statistics.h"

#include <algorithm>
#include <utility>

#include "base/memory.h"

namespace keybell {
namespace {

// A call that takes longer is no sample of the others.
constexpr int64_t kLongestUsualNanos = 20 * kNanosPerMicro;
// Calls that come further apart are all timed.
constexpr int64_t kBusySpacingNanos = 100 * kNanosPerMicro;
constexpr uint64_t kMostUntimedCalls = 127;

}  // namespace

CommandStatistics::CommandStatistics(const Clock& clock, Settings& settings, SlowLog& slow_log,
                                     LatencyMonitor& latency)
    : clock_(clock), slow_log_(slow_log), latency_(latency) {
  const auto settle = [this] {
    SettleAll();
    return Ok();
  };
  settings.Add({"slowlog-log-slower-than", IntegerValue(slow_micros_, -1, INT64_MAX),
                "SLOWLOG keeps commands that took at least this many microseconds; -1 keeps none.",
                0, settle});
  settings.Add({"latency-tracking", YesNoValue(tracks_latency_),
                "Keep a histogram of each command's times.", 0, settle});
}

CommandStatistics::Row* CommandStatistics::FindRow(const Command& command) {
  return command.index < rows_.size() ? rows_[command.index].get() : nullptr;
}

CommandStatistics::Row& CommandStatistics::RowOf(const Command& command) {
  if (command.index >= rows_.size()) rows_.resize(command.index + 1);
  std::unique_ptr<Row>& row = rows_[command.index];
  if (row == nullptr) row = std::make_unique<Row>();
  return *row;
}

void CommandStatistics::Record(CommandFigures& figures, int64_t nanos, uint64_t calls) {
  figures.calls += calls;
  figures.nanos += nanos * calls;
  if (!tracks_latency_) return;
  if (figures.histogram == nullptr) {
    figures.histogram = std::make_unique<Histogram>();
    // A command's first use must not evict a key.
    const auto bytes = static_cast<int64_t>(AllocatedSize(figures.histogram.get()));
    histogram_bytes_ += bytes;
    SetAside(bytes);
  }
  figures.histogram->Record(nanos, calls);
}

// Puts the untimed calls into the figures, and has the next call timed. Returns how many they were.
uint64_t CommandStatistics::Settle(size_t index, int64_t now) {
  Row& row = *rows_[index];
  const uint64_t calls = row.untimed_allowed - untimed_left_[index];
  row.untimed_allowed = untimed_left_[index] = 0;
  if (calls == 0) return 0;
  Record(row.figures, row.usual_nanos, calls);
  row.settled_untimed_at = now;
  return calls;
}

void CommandStatistics::SettleAll() {
  for (size_t index = 0; index < rows_.size(); ++index) {
    if (rows_[index] != nullptr) Settle(index, clock_.QuickNanos());
  }
}

bool CommandStatistics::samples() const {
  return slow_micros_ < 0 || slow_micros_ >= kShortestStall / kNanosPerMicro;
}

bool CommandStatistics::IsSlow(int64_t nanos) const {
  return slow_micros_ >= 0 && nanos / kNanosPerMicro >= slow_micros_;
}

void CommandStatistics::EndCall(const Call& call, Mark start, bool rerun) {
  const Command& command = call.command;
  const Mark end = Now();
  const int64_t nanos = std::max<int64_t>(end.nanos - start.nanos, 0);
  last_reading_ = end.nanos;
  timed_nanos_ = start.timed_nanos + nanos;

  Row& row = RowOf(command);
  const bool quick = command.Has(kFast | kBrief);
  if (rerun) {
    row.figures.nanos += nanos;
  } else if (!quick || call.args.size() > kMostUntimedWords) {
    Record(row.figures, nanos, 1);
  } else {
    const bool usual = nanos <= kLongestUsualNanos;
    if (usual) row.usual_nanos = nanos;
    const auto calls = static_cast<int64_t>(1 + Settle(command.index, end.nanos));
    Record(row.figures, nanos, 1);
    if (usual && samples() && end.nanos - row.timed_at < calls * kBusySpacingNanos) {
      row.untimed_allowed = untimed_left_[command.index] = 1 + random_.Below(kMostUntimedCalls);
    }
    row.timed_at = end.nanos;
  }

  NoteLatency(command, nanos);
  if (!IsSlow(nanos)) return;
  // EXEC leaves the log to its commands, unless the time went in those that were not timed.
  if (!command.Has(kSkipSlowlog) || (samples() && IsSlow(UntimedBetween(start, end)))) {
    NoteSlow(call.client.principal(), command, call.args, nanos);
  }
}

void CommandStatistics::NoteLatency(const Command& command, int64_t nanos) {
  latency_.Note(command.Has(kFast) ? "fast-command" : "command", nanos / kNanosPerMicro);
}

void CommandStatistics::NoteSlow(const Client& client, const Command& command, Args args,
                                 int64_t nanos) {
  CommandFigures& figures = RowOf(command).figures;
  ++figures.slow_calls;
  figures.slow_nanos += nanos;
  figures.slowest_nanos = std::max<uint64_t>(figures.slowest_nanos, nanos);
  slow_log_.Add(client, command, args, nanos / kNanosPerMicro);
}

// Nothing tells which of the requests it was. Each that may have gone untimed is logged, and the
// first of them is charged with the time.
void CommandStatistics::NoteStall(std::span<const Request> run, Mark start, int64_t nanos) {
  bool charged = false;
  for (const Request& request : run) {
    const Command* command = request.command;
    Row* row = request.ran && command != nullptr ? FindRow(*command) : nullptr;
    if (row == nullptr) continue;
    const bool unsettled = row->untimed_allowed > untimed_left_[command->index];
    if (!unsettled && row->settled_untimed_at < start.nanos) continue;
    if (std::exchange(charged, true)) {
      if (IsSlow(nanos))
        slow_log_.Add(*request.client, *command, request.args, nanos / kNanosPerMicro);
      continue;
    }
    NoteLatency(*command, nanos);
    if (IsSlow(nanos)) NoteSlow(*request.client, *command, request.args, nanos);
    if (unsettled) {
      --row->untimed_allowed;
      row->settled_untimed_at = start.nanos;
      Record(row->figures, nanos, 1);
    } else {
      row->figures.nanos += nanos;
    }
  }
}

const CommandFigures* CommandStatistics::Find(const Command& command) {
  const Row* row = FindRow(command);
  if (row == nullptr) return nullptr;
  Settle(command.index, clock_.QuickNanos());
  return &row->figures;
}

void CommandStatistics::Reset() {
  rows_.clear();
  SetAside(-std::exchange(histogram_bytes_, 0));
  untimed_left_ = {};
}

}  // namespace keybell
