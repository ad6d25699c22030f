#include <algorithm>
#include <utility>

#include "engine/admin/admin.h"
#include "engine/statistics/statistics.h"

namespace keybell {
namespace {

using History = LatencyMonitor::History;
using Spike = LatencyMonitor::Spike;

LatencyMonitor::Histories& HistoriesOf(const Call& call) {
  return call.engine.statistics().latency.histories();
}

const History* FindHistory(const Call& call) {
  const auto found = HistoriesOf(call).find(call.args[2]);
  return found == HistoriesOf(call).end() ? nullptr : &found->second;
}

// LATENCY LATEST
Status Latest(Call& call) {
  call.reply.Array(HistoriesOf(call).size());
  for (const auto& [event, history] : HistoriesOf(call)) {
    call.reply.Array(4);
    call.reply.Bulk(event);
    call.reply.Integer(history.spikes.back().unix_seconds);
    call.reply.Integer(history.spikes.back().millis);
    call.reply.Integer(history.worst_millis);
  }
  return Ok();
}

// LATENCY HISTORY event
Status ListSpikes(Call& call) {
  const History* history = FindHistory(call);
  if (history == nullptr) return call.reply.Array(0);
  call.reply.Array(history->spikes.size());
  for (const Spike& spike : history->spikes) {
    call.reply.Array(2);
    call.reply.Integer(spike.unix_seconds);
    call.reply.Integer(spike.millis);
  }
  return Ok();
}

// LATENCY RESET [event ...]
Status Reset(Call& call) {
  LatencyMonitor::Histories& histories = HistoriesOf(call);
  const size_t before = histories.size();
  if (call.args.size() == 2) histories.clear();
  for (const std::string_view event : call.args_from(2)) histories.erase(event);
  return call.reply.Integer(before - histories.size());
}

// LATENCY GRAPH event
Status Graph(Call& call) {
  constexpr int64_t kWidth = 50;
  const History* history = FindHistory(call);
  if (history == nullptr) return Error("ERR No samples available for event '{}'", call.args[2]);
  const auto [low, high] = std::ranges::minmax(history->spikes, {}, &Spike::millis);
  std::string text = fmt::format("{} - high {} ms, low {} ms (all time high {} ms)\n", call.args[2],
                                 high.millis, low.millis, history->worst_millis);
  for (const Spike& spike : history->spikes) {
    const std::string bar(std::max<int64_t>(spike.millis * kWidth / high.millis, 1), '#');
    text += fmt::format("{:>7} s ago {:>6} ms {}\n", call.now() / 1000 - spike.unix_seconds,
                        spike.millis, bar);
  }
  return call.reply.Verbatim(text);
}

std::string_view AdviceOn(std::string_view event) {
  if (event == "command")
    return "SLOWLOG GET names the commands. Walk large keys with SCAN's forms.";
  if (event == "aof-write") return "Writes to the log waited for the disk, and so did all clients.";
  if (event == "aof-fsync") {
    return "The disk was slow to sync. Only replies that need a sync waited; see appendfsync.";
  }
  if (event == "eviction-cycle") return "Many keys had to go at once. Is maxmemory too low?";
  return "This work is normally short. Check for huge values, swapping and a shared processor.";
}

// LATENCY DOCTOR
Status Diagnose(Call& call) {
  std::string text;
  for (const auto& [event, history] : HistoriesOf(call)) {
    int64_t total = 0;
    for (const Spike& spike : history.spikes) total += spike.millis;
    text +=
        fmt::format("{}: spikes {}, mean {} ms, worst {} ms, the last {} s ago.\n  {}\n", event,
                    history.spikes.size(), total / std::ssize(history.spikes), history.worst_millis,
                    call.now() / 1000 - history.spikes.back().unix_seconds, AdviceOn(event));
  }
  if (!call.engine.statistics().latency.on()) {
    text +=
        "The monitor is off. Start it with CONFIG SET latency-monitor-threshold <milliseconds>.\n";
  } else if (text.empty()) {
    text = "Nothing has taken as long as latency-monitor-threshold.\n";
  }
  return call.reply.Verbatim(text);
}

// How many calls took at most 1, 2, 4, ... microseconds, wherever that number rises.
void WriteHistogram(Reply reply, const Histogram& nanos) {
  std::vector<std::pair<uint64_t, uint64_t>> steps;
  for (uint64_t micros = 1, seen = 0; seen < nanos.count(); micros *= 2) {
    const uint64_t count = nanos.CountUpTo(micros * kNanosPerMicro);
    if (std::exchange(seen, count) != count) steps.emplace_back(micros, count);
  }
  reply.Map(2);
  reply.Bulk("calls");
  reply.Integer(nanos.count());
  reply.Bulk("histogram_usec");
  reply.Map(steps.size());
  for (const auto& [micros, count] : steps) {
    reply.Integer(micros);
    reply.Integer(count);
  }
}

// LATENCY HISTOGRAM [command ...]
Status Histograms(Call& call) {
  const Args names = call.args_from(2);
  const auto named = [names](const Command* command) {
    return command != nullptr && std::ranges::any_of(names, [command](std::string_view name) {
             return EqualsIgnoringCase(name, command->name);
           });
  };
  std::vector<std::pair<std::string_view, const Histogram*>> found;
  for (const auto& command : call.engine.commands().all()) {
    const CommandFigures* figures = call.engine.statistics().commands.Find(*command);
    if (figures == nullptr || figures->histogram == nullptr) continue;
    if (names.empty() || named(command.get()) || named(command->container)) {
      found.emplace_back(command->name, figures->histogram.get());
    }
  }
  call.reply.Map(found.size());
  for (const auto& [name, histogram] : found) {
    call.reply.Bulk(name);
    WriteHistogram(call.reply, *histogram);
  }
  return Ok();
}

constexpr uint32_t kFlags = kAdmin | kNoScript | kLoading | kStale;

// clang-format off
constexpr CommandRow kRows[] = {
    {"latency", nullptr, -2, 0, {}, {},
     "Tells what has kept clients waiting."},
    {"latency|latest", Latest, 2, kFlags, {}, {},
     "Gives each kind of spike, with its last time and length, and its worst."},
    {"latency|history", ListSpikes, 3, kFlags, {}, {},
     "Gives the times and lengths of one kind of spike."},
    {"latency|graph", Graph, 3, kFlags, {}, {},
     "Draws one kind of spike as bars."},
    {"latency|doctor", Diagnose, 2, kFlags, {}, {},
     "Sums the spikes up, with advice."},
    {"latency|reset", Reset, -2, kFlags, {}, {},
     "Forgets these kinds of spike, or all."},
    {"latency|histogram", Histograms, -2, kFlags, {}, {},
     "Counts the calls of commands by the time that they took."},
};
// clang-format on

}  // namespace

void AddLatencyCommands(CommandTable& table) { table.Add(Group::kServer, kRows); }

}  // namespace keybell
