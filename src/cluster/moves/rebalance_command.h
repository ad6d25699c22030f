#pragma once

#include <cstdint>

#include "base/function_ref.h"
#include "cluster/moves/requests.h"
#include "engine/call.h"

namespace keybell::cluster {

// CLUSTER REBALANCE. It keeps its client waiting until etcd has answered.
class RebalanceCommand {
 public:
  RebalanceCommand(const Commons& commons, const Ledger& ledger);

  Status Run(Call& call);

 private:
  struct Waiting {
    RebalanceRequest request;
    uint64_t client_id;
    uint64_t commands;  // tells this wait of the client's from a later one
    int conflicts = 0;
  };

  void Store(Waiting waiting);
  Client* ClientOf(const Waiting& waiting) const;
  void Answer(const Waiting& waiting, FunctionRef<void(Reply)> write) const;
  void Refuse(const Waiting& waiting, const Status& error) const;

  const Commons commons_;
  const Ledger& ledger_;
};

}  // namespace keybell::cluster
