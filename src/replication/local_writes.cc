#include "replication/local_writes.h"

#include "base/memory.h"
#include "engine/key_positions.h"
#include "engine/memory/memory_limit.h"

namespace keybell {

void LocalWrites::Switch(bool on) {
  engine_.SwitchWatcher(*this, on);
  Forget();
}

void LocalWrites::Forget() {
  due_by_name_.clear();
  by_due_.clear();
}

void LocalWrites::BeforeCommand(const Call& call) {
  if (!call.command.Has(kWrite) || call.client.role == Client::Role::kPrimary) return;
  writing_ = true;
  edits_before_ = engine_.keyspace().edits();
  removals_before_ = CountRemovals();
  engine_.keyspace().PauseExpiry(Keyspace::Pause::kReplica, false);
}

void LocalWrites::AfterCommand(const Call& call) {
  if (!std::exchange(writing_, false)) return;
  engine_.keyspace().PauseExpiry(Keyspace::Pause::kReplica, true);
  if (engine_.keyspace().edits() == edits_before_ && CountRemovals() == removals_before_) return;
  history_.MarkDiverged();
  ForEachKey(call.command, call.args, [&](std::string_view key, int flags) {
    if ((flags & kRO) == 0) Remember({call.db.index(), std::string(key)});
  });
}

uint64_t LocalWrites::CountRemovals() const {
  const KeyspaceStats& stats = engine_.keyspace().stats();
  return stats.expired_keys + stats.expired_elements + stats.evicted_keys;
}

void LocalWrites::Remember(const Name& name) {
  if (const auto known = due_by_name_.extract(name)) by_due_.erase({known.mapped(), name});
  const Entry* entry = engine_.keyspace().db(name.first).store().table().Find(name.second);
  if (entry == nullptr || entry->due() == kNever) return;
  due_by_name_.emplace(name, entry->due());
  by_due_.emplace(entry->due(), name);
}

Wake LocalWrites::Expire(const TimeSlice& slice) {
  if (by_due_.empty()) return {};
  if (!history_.diverged()) Forget();  // a full sync has replaced them
  Keyspace& keyspace = engine_.keyspace();
  keyspace.ReadClock();
  keyspace.PauseExpiry(Keyspace::Pause::kReplica, false);
  const bool paused = keyspace.overdue() != Overdue::kExpire;
  while (!paused && !by_due_.empty() && by_due_.begin()->first < keyspace.now() &&
         !slice.IsOver()) {
    const auto [due, name] = by_due_.extract(by_due_.begin()).value();
    due_by_name_.erase(name);
    Database& db = keyspace.db(name.first);
    const Entry* entry = db.store().table().Find(name.second);
    // With another deadline, the key is the primary's again.
    if (entry == nullptr || entry->due() != due) continue;
    db.Peek(name.second);
    Remember(name);
  }
  keyspace.PauseExpiry(Keyspace::Pause::kReplica, true);
  if (paused) return {.steady = slice.start() + kMicrosPerSecond};
  if (by_due_.empty() || by_due_.begin()->first >= kNever / kMicrosPerMilli) return {};
  return {.wall = (by_due_.begin()->first + 1) * kMicrosPerMilli};
}

Wake LocalWrites::Evict(const TimeSlice& slice) {
  MemoryLimit& memory = engine_.memory_limit();
  if (memory.limit() == 0 || DataMemory() <= memory.limit()) return {};
  const uint64_t before = CountRemovals();
  engine_.keyspace().PauseExpiry(Keyspace::Pause::kReplica, false);
  const Wake wake = memory.EvictExcess(slice);
  engine_.keyspace().PauseExpiry(Keyspace::Pause::kReplica, true);
  if (CountRemovals() != before) history_.MarkDiverged();
  return wake;
}

}  // namespace keybell
