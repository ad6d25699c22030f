#include "cluster/moves/requests.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "engine/arguments.h"

namespace keybell::cluster {
namespace {

using Verb = RebalanceRequest::Verb;

// A drain that was stopped half-way is forgotten.
std::set<std::string> FullyDrained(const Topology& topology, const Goal& goal) {
  std::set<std::string> drained;
  for (const std::string& shard : goal.drained) {
    if (topology.HoldingOf(shard).slots.none()) drained.insert(shard);
  }
  return drained;
}

Result<Goal> GoalFor(const RebalanceRequest& request, const Topology& topology, const Goal& last) {
  std::set<std::string> drained = FullyDrained(topology, last);
  for (const std::string& shard : request.shards) {
    if (request.verb == Verb::kDrain) {
      drained.insert(shard);
    } else if (topology.LeaderOf(shard) != nullptr) {
      drained.erase(shard);
    } else {
      return Error("ERR shard {} has no primary", QuoteStart(shard));
    }
  }
  Goal goal{.drained = {drained.begin(), drained.end()}};
  for (const auto& [name, shard] : topology.shards) {
    if (shard.has_leader()) {
      if (!drained.contains(name)) goal.shards.push_back(name);
    } else if (topology.HoldingOf(name).slots.any()) {
      return Error("ERR shard {} has slots but no primary. Start one of its nodes",
                   QuoteStart(name));
    }
  }
  if (goal.shards.empty())
    return Error("ERR no shard with a primary would be left to hold the slots");
  return goal;
}

size_t CountSlotsToDelete(const Topology& topology, const Move* move, std::string& error) {
  size_t count = 0;
  for (const auto& [name, holding] : topology.slots) {
    if (topology.IsRetired(name)) continue;
    const SlotSet arriving =
        move != nullptr && move->target == name ? move->slots.AsSet() : SlotSet();
    const size_t doomed = (holding.leftovers & ~arriving).count();
    if (doomed > 0 && topology.LeaderOf(name) == nullptr && error.empty()) {
      error = fmt::format("shard {} has no primary", name);
    }
    count += doomed;
  }
  return count;
}

}  // namespace

Result<RebalanceRequest> RebalanceRequest::Parse(Args args) {
  RebalanceRequest request;
  ArgReader reader(args);
  if (reader.Accept("status")) {
    request.verb = Verb::kStatus;
  } else if (reader.Accept("stop")) {
    request.verb = Verb::kStop;
  } else if (reader.Accept("drain", 1)) {
    request.verb = Verb::kDrain;
  } else if (reader.Accept("include", 1)) {
    request.verb = Verb::kInclude;
  } else if (reader.Accept("purge", 1)) {
    request.verb = Verb::kPurge;
  }
  if (request.verb == Verb::kDrain || request.verb == Verb::kInclude ||
      request.verb == Verb::kPurge) {
    while (reader.more()) request.shards.emplace_back(reader.Next());
  }
  KB_TRY(reader.Finish());
  return request;
}

Result<Etcd::Transaction> TransactionFor(const RebalanceRequest& request, const Topology& topology,
                                         const Ledger& ledger) {
  for (const std::string& shard : request.shards) {
    if (topology.FindShard(shard) == nullptr)
      return Error("ERR no shard is named {}", QuoteStart(shard));
  }
  const Goal& last = ledger.goal();
  Etcd::Transaction transaction;
  if (request.verb == Verb::kPurge) {
    SlotMap map = topology.slots;
    for (const std::string& shard : request.shards) map[shard].leftovers = ~map[shard].slots;
    transaction.Require(std::string(kSlotsKey), topology.slots_revision);
    transaction.Put(std::string(kSlotsKey), FormatSlotMap(map));
    transaction.Delete(std::string(kMoveKey));
    return transaction;
  }

  Goal goal;
  if (request.verb == Verb::kStop) {
    if (last.shards.empty()) return transaction;
    const std::set<std::string> drained = FullyDrained(topology, last);
    goal = {.drained = {drained.begin(), drained.end()}, .moved = last.moved};
  } else {
    KB_TRY(goal, GoalFor(request, topology, last));
    if (CountSlotsToMove(topology.slots, last.shards) > 0) {
      if (goal.shards == last.shards && goal.drained == last.drained) return transaction;
      return Error(
          "ERR a rebalance with another goal is under way. Wait for it, or end it with CLUSTER "
          "REBALANCE STOP");
    }
    if (CountSlotsToMove(topology.slots, goal.shards) == 0) goal.shards.clear();
  }
  // A slot changes owner only together with the goal.
  transaction.Require(std::string(kGoalKey), ledger.goal_revision());
  transaction.Put(std::string(kGoalKey), goal.Format());
  transaction.Delete(std::string(kMoveKey));
  return transaction;
}

void WriteRebalanceStatus(Reply reply, const Topology& topology, const Ledger& ledger,
                          std::string error) {
  const Goal& goal = ledger.goal();
  const Move* move = ledger.move();
  if (const auto next = NextTransfer(topology.slots, goal.shards); next && error.empty()) {
    for (const std::string& shard : {next->source, next->target}) {
      if (topology.LeaderOf(shard) == nullptr)
        error = fmt::format("shard {} has no primary", shard);
    }
  }
  const int to_move = CountSlotsToMove(topology.slots, goal.shards);
  const size_t to_delete = CountSlotsToDelete(topology, move, error);
  const bool running = to_move > 0 || to_delete > 0;
  for (const auto& [name, shard] : topology.shards) {
    if (running && error.empty() && shard.has_leader()) error = ledger.TroubleOf(name);
  }

  reply.Map(7);
  reply.Bulk("state");
  reply.Bulk(running ? "running" : "idle");
  reply.Bulk("slots-moved");
  reply.Integer(goal.moved);
  reply.Bulk("slots-left");
  reply.Integer(to_move);
  reply.Bulk("slots-to-delete");
  reply.Integer(static_cast<int64_t>(to_delete));
  reply.Bulk("move");
  if (move != nullptr) {
    reply.Map(3);
    reply.Bulk("source");
    reply.Bulk(move->source);
    reply.Bulk("target");
    reply.Bulk(move->target);
    reply.Bulk("slots");
    reply.Bulk(FormatSlots(move->slots.AsSet()));
  } else {
    reply.Null();
  }
  reply.Bulk("drained");
  reply.BulkArray(goal.drained);
  reply.Bulk("last-error");
  error.empty() ? reply.Null() : reply.Bulk(error);
}

}  // namespace keybell::cluster
