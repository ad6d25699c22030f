#include "cluster/moves/exporter.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "engine/engine.h"

namespace keybell::cluster {
namespace {

constexpr size_t kBatchKeys = 100'000;

// Both double with each failure. Patience grows so that one slow step cannot stop a slot for good.
constexpr int64_t kFirstPause = 100 * kMicrosPerMilli;
constexpr int64_t kFirstPatience = kMicrosPerSecond;
constexpr int kMostDoublings = 5;

int64_t Doubled(int64_t time, int times) { return time << std::min(times, kMostDoublings); }

}  // namespace

Exporter::Exporter(const Commons& commons, const Ledger& ledger, Router& router, FeedHandoff& feeds)
    : commons_(commons),
      ledger_(ledger),
      copier_(commons.engine.keyspace()),
      proposer_(commons.etcd, commons.engine.clock()),
      tools_{commons_, ledger, router, feeds, copier_, proposer_} {}

void Exporter::Reconsider() {
  const View& view = commons_.view;
  if (export_ && (ledger_.move() == nullptr || ledger_.move()->id != export_->move().id)) {
    if (const Move& move = export_->move(); !view.holding().slots[move.slots.first]) {
      Log(LogLevel::kNotice, "Moved slots {} to shard {}", FormatSlots(copier_.batch().AsSet()),
          move.target);
    }
    export_.reset();
  }
  // Each success, request and stop rewrites the goal.
  const bool new_goal =
      std::exchange(planned_for_goal_, ledger_.goal_revision()) != ledger_.goal_revision();
  if (new_goal || view.term() == 0) ForgetFailures();
  const int64_t slots = view.term() != 0 ? view.topology().slots_revision : -1;
  if (std::exchange(planned_for_slots_, slots) == slots && !new_goal) return;
  next_.reset();
  if (view.term() != 0) next_ = NextTransfer(view.topology().slots, ledger_.goal().shards);
  if (next_ && next_->source != view.self().shard) next_.reset();
  if (!next_) ForgetFailures();
}

void Exporter::ForgetFailures() {
  failures_ = failed_holds_ = 0;
  retry_at_ = 0;
  trouble_.clear();
}

void Exporter::Blame(const Transfer& transfer, std::string_view cause) {
  trouble_ = fmt::format("moving slots from shard {} to shard {}: {}", transfer.source,
                         transfer.target, cause);
}

Wake Exporter::Work(const TimeSlice& slice) {
  if (export_) return Continue(slice);
  const View& view = commons_.view;
  if (!view.in_office()) return {};
  if (const Move* move = ledger_.move()) {
    return move->source == view.self().shard ? TakeUp(*move) : Wake();
  }
  if (!next_) return {};
  if (slice.start() < retry_at_) return {.steady = retry_at_};
  if (commons_.engine.keyspace().overdue() != Overdue::kExpire) {
    Blame(*next_, "the source has paused its writes");
    return {.steady = slice.start() + kFirstPause};
  }
  return Propose(*next_);
}

Wake Exporter::Continue(const TimeSlice& slice) {
  const Result<Wake> wake = export_->Advance(slice);
  if (wake.ok()) {
    if (const std::string_view delay = export_->delay(); !delay.empty()) {
      Blame(export_->move(), delay);
    }
    return *wake;
  }
  Blame(export_->move(), wake.message());
  Log(LogLevel::kWarning, "Will try again after a failure in {}", trouble_);
  retry_at_ = slice.start() + Doubled(kFirstPause, failures_++);
  failed_holds_ += export_->holding() ? 1 : 0;
  export_.reset();
  return Wake::Now();
}

// A move is tried once, since its target may be left with anything.
Wake Exporter::TakeUp(const Move& move) {
  const Member* target = commons_.view.topology().LeaderOf(move.target);
  if (std::exchange(tried_move_, move.id) != move.id && target != nullptr) {
    export_.emplace(tools_, move, *target, Doubled(kFirstPatience, failed_holds_));
    return Wake::Now();
  }
  if (!proposer_.ready()) return proposer_.wake();
  Etcd::Transaction transaction;
  transaction.Require(std::string(kMoveKey), move.id);
  transaction.Delete(std::string(kMoveKey));
  proposer_.Propose(std::move(transaction));
  return {};
}

Wake Exporter::Propose(Transfer transfer) {
  const Topology& topology = commons_.view.topology();
  if (topology.LeaderOf(transfer.target) == nullptr) return {};
  if (!proposer_.ready()) return proposer_.wake();

  // The target must be rid of what it had of a slot before it gets that again.
  const SlotSet& leftovers = topology.HoldingOf(transfer.target).leftovers;
  KeyTable& table = commons_.engine.keyspace().db(0).store().table();
  int count = 0;
  for (size_t keys = 0; count < transfer.slots.size(); ++count) {
    keys += table.OfSlot(transfer.slots[count]).size();
    if (leftovers[transfer.slots[count]] || (count > 0 && keys > kBatchKeys)) break;
  }
  if (count == 0) return {};
  transfer.slots = transfer.slots.Head(count);

  const Move move{transfer, HomeAfter(topology.slots, transfer),
                  commons_.view.shard()->leader_revision,
                  topology.FindShard(transfer.target)->leader_revision};
  Etcd::Transaction transaction = ledger_.Unchanged();
  RequireTerms(transaction, move);
  transaction.Put(std::string(kMoveKey), move.Format());
  proposer_.Propose(std::move(transaction));
  return {};
}

}  // namespace keybell::cluster
