#include "cluster/moves/rebalance_command.h"

#include <string>
#include <utility>

#include "engine/blocking.h"
#include "engine/engine.h"

namespace keybell::cluster {
namespace {

constexpr int kMostConflicts = 32;

constexpr auto kWriteOk = [](Reply reply) { reply.Ok(); };

// clang-format off
constexpr CommandRow kRows[] = {
    {"cluster|rebalance", Method<&RebalanceCommand::Run>, -2,
     kAdmin | kNoScript | kNoMulti | kLoading | kStale, {}, {},
     "Spreads the slots evenly over the shards, drains a shard, or tells how far that has come."},
};
// clang-format on

}  // namespace

RebalanceCommand::RebalanceCommand(const Commons& commons, const Ledger& ledger)
    : commons_(commons), ledger_(ledger) {
  commons.engine.commands().Add(Group::kCluster, kRows, this);
}

// CLUSTER REBALANCE [DRAIN shard... | INCLUDE shard... | PURGE shard... | STOP | STATUS]
Status RebalanceCommand::Run(Call& call) {
  KB_TRY(commons_.view.CheckEnabled());
  KB_TRY(RebalanceRequest request, RebalanceRequest::Parse(call.args_from(2)));
  if (commons_.view.topology().cluster_id.empty()) {
    return Error("CLUSTERDOWN This node has not joined its cluster yet");
  }
  const Waiting waiting{std::move(request), call.client.id, call.client.commands};

  // A condition that fails brings the records up to date, with a shard that has just started or a
  // request that another node has just answered.
  Etcd::Transaction refresh;
  refresh.Require(std::string(kClusterKey), 0);
  commons_.etcd.Commit(std::move(refresh), [this, waiting](const Result<bool>& answer) {
    const std::string error =
        answer.ok() ? "" : fmt::format("this node cannot reach etcd: {}", answer.message());
    if (waiting.request.verb == RebalanceRequest::Verb::kStatus) {
      return Answer(waiting, [&](Reply reply) {
        WriteRebalanceStatus(reply, commons_.view.topology(), ledger_, error);
      });
    }
    answer.ok() ? Store(waiting) : Refuse(waiting, Error("CLUSTERDOWN {}", error));
  });
  return call.Block({.interruptible = false});
}

void RebalanceCommand::Store(Waiting waiting) {
  Result<Etcd::Transaction> transaction =
      TransactionFor(waiting.request, commons_.view.topology(), ledger_);
  if (!transaction.ok()) return Refuse(waiting, std::move(transaction).status());
  if (transaction->writes.empty()) return Answer(waiting, kWriteOk);
  if (waiting.conflicts++ == kMostConflicts) {
    return Refuse(waiting, Error("TRYAGAIN The cluster keeps changing"));
  }
  commons_.etcd.Commit(*std::move(transaction), [this, waiting](const Result<bool>& held) {
    if (!held.ok()) {
      return Refuse(waiting, Error("CLUSTERDOWN etcd has not answered, and may yet store the "
                                   "request: {}",
                                   held.message()));
    }
    *held ? Answer(waiting, kWriteOk) : Store(waiting);
  });
}

// Null if it has gone, or something else has ended its wait.
Client* RebalanceCommand::ClientOf(const Waiting& waiting) const {
  Client* client = commons_.engine.clients().Find(waiting.client_id);
  const bool waits = client != nullptr && client->waiter != nullptr;
  return waits && client->commands == waiting.commands ? client : nullptr;
}

void RebalanceCommand::Answer(const Waiting& waiting, FunctionRef<void(Reply)> write) const {
  if (Client* client = ClientOf(waiting)) commons_.engine.blocking().Answer(*client, write);
}

void RebalanceCommand::Refuse(const Waiting& waiting, const Status& error) const {
  if (Client* client = ClientOf(waiting)) commons_.engine.blocking().Unblock(*client, error);
}

}  // namespace keybell::cluster
