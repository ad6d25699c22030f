#include "cluster/moves/ledger.h"

#include <algorithm>
#include <utility>

#include "cluster/fields.h"

namespace keybell::cluster {
namespace {

// One that is absent or unreadable has no fields.
Fields FieldsAt(const Etcd::Records& records, std::string_view key) {
  const auto found = records.find(key);
  Result<Fields> fields = Fields::Parse(found != records.end() ? found->second.value : "");
  return fields.ok() ? *std::move(fields) : Fields();
}

std::optional<Move> ReadLiveMove(const Etcd::Records& records) {
  const Fields fields = FieldsAt(records, kMoveKey);
  const auto slot = [&](std::string_view name) {
    return static_cast<Slot>(std::clamp<int64_t>(fields.Number(name), 0, kSlotCount - 1));
  };
  Move move{{fields.Text("source"), fields.Text("target"), {slot("first"), slot("last")}},
            fields.Text("home"),
            fields.Number("source-term"),
            fields.Number("target-term"),
            RevisionOf(records, kMoveKey)};
  const auto leads = [&](std::string_view shard, int64_t term) {
    return term != 0 && RevisionOf(records, LeaderKey(shard)) == term;
  };
  if (!leads(move.source, move.source_term) || !leads(move.target, move.target_term)) return {};
  return move;
}

}  // namespace

std::string TroubleKey(std::string_view shard) { return fmt::format("rebalance/errors/{}", shard); }

std::string Goal::Format() const {
  return Fields().Set("shards", shards).Set("drained", drained).Set("moved", moved).Format();
}

std::string Move::Format() const {
  Fields fields;
  fields.Set("source", source).Set("source-term", source_term);
  fields.Set("target", target).Set("target-term", target_term);
  return fields.Set("first", slots.first).Set("last", slots.last).Set("home", home).Format();
}

void Ledger::Refresh() {
  // A source lets its slots go when the move has ended, so it must know by then whose they are.
  const Etcd::Records* records = etcd_.records();
  if (records == nullptr || RevisionOf(*records, kSlotsKey) != view_.topology().slots_revision) {
    return;
  }
  const Fields goal = FieldsAt(*records, kGoalKey);
  goal_ = {goal.List("shards"), goal.List("drained"), goal.Number("moved")};
  move_ = ReadLiveMove(*records);
  goal_revision_ = RevisionOf(*records, kGoalKey);
  move_revision_ = RevisionOf(*records, kMoveKey);
}

std::string Ledger::TroubleOf(std::string_view shard) const {
  const Etcd::Records* records = etcd_.records();
  return records != nullptr ? FieldsAt(*records, TroubleKey(shard)).Text("error") : "";
}

Etcd::Transaction Ledger::Unchanged() const {
  Etcd::Transaction transaction;
  transaction.Require(std::string(kSlotsKey), view_.topology().slots_revision);
  transaction.Require(std::string(kGoalKey), goal_revision_);
  transaction.Require(std::string(kMoveKey), move_revision_);
  return transaction;
}

void RequireTerms(Etcd::Transaction& transaction, const Move& move) {
  transaction.Require(LeaderKey(move.source), move.source_term);
  transaction.Require(LeaderKey(move.target), move.target_term);
}

}  // namespace keybell::cluster
