#include "cluster/moves/sweeper.h"

#include <algorithm>
#include <utility>

#include "cluster/moves/departures.h"
#include "engine/silence.h"
#include "rdb/elements.h"

namespace keybell::cluster {
namespace {

constexpr int64_t kLookPeriod = 250 * kMicrosPerMilli;
constexpr int64_t kNotableWait = kMicrosPerSecond;
constexpr size_t kKeysPerCommand = 32;

}  // namespace

Sweeper::Sweeper(const Commons& commons, const Ledger& ledger, FeedHandoff& feeds)
    : commons_(commons),
      ledger_(ledger),
      feeds_(feeds),
      proposer_(commons.etcd, commons.engine.clock()) {}

void Sweeper::Reconsider() {
  const View& view = commons_.view;
  const Holding& holding = view.holding();
  doomed_ = holding.leftovers;
  if (const Move* move = ledger_.move(); move != nullptr && move->target == view.self().shard) {
    doomed_ &= ~move->slots.AsSet();
  }
  has_work_ = view.term() != 0 && (doomed_.any() || !holding.sealed_homes.empty());
  look_at_ = 0;
  if (!sweep_) return;
  // So it ends when it has taken effect, and before any of its slots can get keys again.
  const auto is_kept = [&](const std::string& home) {
    return std::ranges::count(holding.sealed_homes, home) > 0;
  };
  if (sweep_->term == view.term() && (sweep_->slots & ~doomed_).none() &&
      std::ranges::all_of(sweep_->homes, is_kept)) {
    return;
  }
  sweep_.reset();
  waiting_since_ = kNever;
  trouble_.clear();
}

Wake Sweeper::Work(const TimeSlice& slice) {
  if (!has_work_ || !commons_.view.in_office()) {
    waiting_since_ = kNever;
    trouble_.clear();
    return {};
  }
  if (commons_.engine.keyspace().overdue() != Overdue::kExpire) {
    return doomed_.any() ? WaitFor("its writes are paused", slice)
                         : Wake{.steady = slice.start() + kLookPeriod};
  }
  if (!sweep_) return Start(slice);
  if (!sweep_->mark) {
    Delete(slice);
    waiting_since_ = kNever;
    trouble_.clear();
    return Wake::Now();
  }
  // Or a successor could be left with keys that nobody would delete.
  if (!commons_.safekeeping.IsSafe(*sweep_->mark)) {
    return WaitFor("it waits for its replicas and its log", slice);
  }
  const Result<bool> saved = commons_.safekeeping.IsSaved(*sweep_->mark);
  if (!saved.ok()) return WaitFor(saved.message(), slice);
  return *saved ? Strike() : WaitFor("it saves a snapshot", slice);
}

Wake Sweeper::WaitFor(std::string_view cause, const TimeSlice& slice) {
  waiting_since_ = std::min(waiting_since_, slice.start());
  if (slice.start() - waiting_since_ >= kNotableWait && doomed_.any()) {
    trouble_ =
        fmt::format("deleting moved keys on shard {}: {}", commons_.view.self().shard, cause);
  }
  return {.steady = slice.start() + kLookPeriod};
}

Wake Sweeper::Start(const TimeSlice& slice) {
  if (slice.start() < look_at_) return {.steady = look_at_};
  const View& view = commons_.view;
  Sweep sweep{view.term(), doomed_};
  for (const std::string& home : view.holding().sealed_homes) {
    if (!feeds_.KeepsSealed(home)) sweep.homes.push_back(home);
  }
  if (sweep.slots.none() && sweep.homes.empty()) {
    look_at_ = slice.start() + kLookPeriod;
    return {.steady = look_at_};
  }
  if (sweep.slots.any()) {
    Journal& journal = commons_.engine.journal();
    journal.Note(0, DepartureNote(view.topology().slots_revision, sweep.slots));
    feeds_.Release(sweep.slots);
    journal.Settle();
    journal.EndUnit();
  }
  sweep_ = std::move(sweep);
  return Wake::Now();
}

// Goes on to a slot that has any.
bool Sweeper::FindKeys() {
  KeyTable& table = commons_.engine.keyspace().db(0).store().table();
  for (int& slot = sweep_->slot; slot < kSlotCount; ++slot, sweep_->cursor = 0) {
    if (sweep_->slots[slot] && !table.OfSlot(slot).empty()) return true;
  }
  return false;
}

void Sweeper::Delete(const TimeSlice& slice) {
  if (!FindKeys()) {
    sweep_->mark = commons_.safekeeping.Begin();
    return;
  }
  Database& db = commons_.engine.keyspace().db(0);
  const Silence silence(commons_.engine);
  Elements words;
  do {
    words.Clear();
    words.Add("DEL");
    const HashTable<Entry>& keys = db.store().table().OfSlot(sweep_->slot);
    do {
      sweep_->cursor =
          keys.Scan(sweep_->cursor, [&](const Entry* entry) { words.Add(entry->key()); });
    } while (sweep_->cursor != 0 && words.size() <= kKeysPerCommand);
    const Args deletion = words.Views();
    for (const std::string_view key : deletion.subspan(1)) db.Open(key).Delete();
    if (deletion.size() > 1) commons_.engine.journal().Append(0, deletion);
  } while (!slice.IsOver() && FindKeys());
}

Wake Sweeper::Strike() {
  if (!proposer_.ready()) return proposer_.wake();
  const View& view = commons_.view;
  SlotMap map = view.topology().slots;
  Holding& holding = map[view.self().shard];
  holding.leftovers &= ~sweep_->slots;
  for (const std::string& home : sweep_->homes) std::erase(holding.sealed_homes, home);
  Etcd::Transaction transaction;
  transaction.Require(std::string(kSlotsKey), view.topology().slots_revision);
  view.RequireTerm(transaction);
  transaction.Put(std::string(kSlotsKey), FormatSlotMap(map));
  proposer_.Propose(std::move(transaction));
  return {};
}

}  // namespace keybell::cluster
