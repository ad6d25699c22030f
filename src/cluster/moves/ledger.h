#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/commons.h"
#include "cluster/moves/plan.h"

namespace keybell::cluster {

// docs/file-formats.md has the values of these records.
inline constexpr std::string_view kGoalKey = "rebalance/goal";
inline constexpr std::string_view kMoveKey = "rebalance/move";
std::string TroubleKey(std::string_view shard);

// What the latest CLUSTER REBALANCE asked for. The lists are in order of name.
struct Goal {
  std::string Format() const;

  std::vector<std::string> shards;   // that are to have slots; none once it is reached or stopped
  std::vector<std::string> drained;  // that later rebalances leave out too
  int64_t moved = 0;
};

// The one transfer that may be under way. Its record is never rewritten.
struct Move : Transfer {
  std::string Format() const;

  std::string home;  // the target's, afterwards
  // Shard::leader_revision of each.
  int64_t source_term = 0;
  int64_t target_term = 0;
  int64_t id = 0;  // the record's revision
};

// The records of rebalancing, as of the same instant as the view's slot map.
class Ledger {
 public:
  explicit Ledger(const Commons& commons) : etcd_(commons.etcd), view_(commons.view) {}

  // Call after each change of the View.
  void Refresh();

  const Goal& goal() const { return goal_; }
  int64_t goal_revision() const { return goal_revision_; }
  // Null once its record has gone or either primary has changed. It can then never be completed.
  const Move* move() const { return move_ ? &*move_ : nullptr; }
  // What that shard's primary has said is in its way.
  std::string TroubleOf(std::string_view shard) const;

  // A transaction that happens only while the slot map, the goal and the move are as they are here.
  Etcd::Transaction Unchanged() const;

 private:
  Etcd& etcd_;
  const View& view_;
  Goal goal_;
  std::optional<Move> move_;
  int64_t goal_revision_ = 0;
  int64_t move_revision_ = 0;
};

// Makes a transaction happen only while both primaries of the move lead.
void RequireTerms(Etcd::Transaction& transaction, const Move& move);

}  // namespace keybell::cluster
