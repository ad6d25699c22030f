#include "feeds/retention.h"

#include <algorithm>
#include <utility>

namespace keybell {
namespace {

constexpr size_t kRecordsPerSearch = 4096;

// A little under the bound, so that one trim makes room for many records.
size_t GoalFor(size_t bound) { return bound - std::min(bound / 16, 64 * kKiB); }

// How far the groups have come.
struct Progress {
  explicit Progress(const Stream& stream) {
    for (const auto& [name, group] : stream.groups()) {
      read_by_all = std::min(read_by_all, group.last_id);
      if (const auto first = group.pending().First()) {
        first_pending = std::min(first_pending, first->id);
      }
    }
  }

  StreamId read_by_all = StreamId::Max();
  StreamId first_pending = StreamId::Max();
};

}  // namespace

Retention::Picks Retention::PickUnneeded(const Stream& stream, const Rule& rule) {
  const StreamRecords& records = stream.records();
  Picks picks;
  size_t bytes = records.bytes();
  const auto is_due = [&](StreamId id, size_t goal) {
    return id.time < rule.old_before || (bytes > goal && id != records.last_id());
  };
  const auto pick = [&](const StreamRecords::Cursor& at) {
    picks.ids.push_back(at.id());
    bytes -= at.bytes();
  };

  std::vector<StreamId> released = std::exchange(released_, {});
  std::ranges::sort(released);
  released.erase(std::ranges::unique(released).begin(), released.end());
  for (const StreamId id : released) {
    const auto at = records.Find(id);
    if (!at || stream.IsNeeded(id)) continue;
    if (!is_due(id, GoalFor(rule.bound))) {
      passed_ = *id.Previous();
      return picks;
    }
    pick(at);
  }

  const Progress progress(stream);
  if (progress.read_by_all <= passed_) return picks;
  const size_t goal = bytes > rule.bound ? GoalFor(rule.bound) : SIZE_MAX;
  size_t seen = 0;
  for (auto at = records.After(passed_, 1).start; at; at.Next()) {
    const StreamId id = at.id();
    if (id > progress.read_by_all || !is_due(id, goal)) break;
    picks.more = ++seen > kRecordsPerSearch;
    if (picks.more) break;
    passed_ = id;
    if (id < progress.first_pending || !stream.IsNeeded(id)) pick(at);
  }
  return picks;
}

Retention::Picks Retention::PickOldest(const StreamRecords& records, size_t bound) {
  Picks picks;
  size_t bytes = records.bytes();
  if (bytes <= bound) return picks;
  for (auto at = records.First(); bytes > GoalFor(bound) && !picks.more; at.Next()) {
    if (picks.ids.size() + 1 == records.size()) break;
    picks.ids.push_back(at.id());
    picks.more = picks.ids.size() == kRecordsPerSearch;
    bytes -= at.bytes();
  }
  return picks;
}

}  // namespace keybell
