#include "cluster/moves/mover.h"

#include <string>
#include <utility>

#include "cluster/fields.h"
#include "cluster/moves/departures.h"
#include "cluster/moves/exporter.h"
#include "cluster/moves/importer.h"
#include "cluster/moves/rebalance_command.h"
#include "cluster/moves/sweeper.h"

namespace keybell::cluster {

struct Mover::Parts {
  Parts(Commons& shared, Router& router, FeedHandoff& feeds)
      : commons(shared),
        ledger(shared),
        command(shared, ledger),
        exporter(shared, ledger, router, feeds),
        importer(shared, ledger, feeds),
        sweeper(shared, ledger, feeds),
        departures(shared),
        proposer(shared.etcd, shared.engine.clock()) {}

  void Reconsider() {
    ledger.Refresh();
    exporter.Reconsider();
    importer.Reconsider();
    sweeper.Reconsider();
    departures.Reconsider();
    told_trouble = ledger.TroubleOf(commons.view.self().shard);
  }

  Wake Work(const TimeSlice& slice) {
    importer.Work();
    const Wake exported = exporter.Work(slice);
    const Wake swept = sweeper.Work(slice);
    return Earlier(Earlier(exported, swept), TellTrouble());
  }

  // So that any node can say why a rebalance is stuck.
  Wake TellTrouble() {
    const std::string& trouble = sweeper.trouble().empty() ? exporter.trouble() : sweeper.trouble();
    if (trouble == told_trouble || !commons.view.in_office()) return {};
    if (!proposer.ready()) return proposer.wake();
    const std::string key = TroubleKey(commons.view.self().shard);
    Etcd::Transaction transaction;
    commons.view.RequireTerm(transaction);
    transaction.Require(key, RevisionOf(*commons.etcd.records(), key));
    if (trouble.empty()) {
      transaction.Delete(key);
    } else {
      transaction.Put(key, Fields().Set("error", trouble).Format());
    }
    proposer.Propose(std::move(transaction));
    return {};
  }

  const Commons commons;
  Ledger ledger;
  RebalanceCommand command;
  Exporter exporter;
  Importer importer;
  Sweeper sweeper;
  Departures departures;
  Proposer proposer;
  std::string told_trouble;
};

Mover::Mover(Commons& commons, Router& router, FeedHandoff& feeds)
    : parts_(std::make_unique<Parts>(commons, router, feeds)) {}

Mover::~Mover() = default;

void Mover::Start() {
  Parts* parts = parts_.get();
  parts->departures.Start();
  parts->commons.view.OnChange([parts] { parts->Reconsider(); });
  parts->commons.engine.AddJob([parts](const TimeSlice& slice) { return parts->Work(slice); });
}

}  // namespace keybell::cluster
