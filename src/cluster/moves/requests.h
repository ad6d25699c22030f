#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cluster/moves/ledger.h"
#include "resp/reply.h"
#include "resp/request_parser.h"

// What the forms of CLUSTER REBALANCE mean.
namespace keybell::cluster {

struct RebalanceRequest {
  enum class Verb : uint8_t { kSpread, kDrain, kInclude, kPurge, kStop, kStatus };

  // `args` follow REBALANCE.
  static Result<RebalanceRequest> Parse(Args args);

  Verb verb = Verb::kSpread;
  std::vector<std::string> shards;
};

// It has no writes if there is nothing to do.
Result<Etcd::Transaction> TransactionFor(const RebalanceRequest& request, const Topology& topology,
                                         const Ledger& ledger);

// `error` is given in place of any other.
void WriteRebalanceStatus(Reply reply, const Topology& topology, const Ledger& ledger,
                          std::string error);

}  // namespace keybell::cluster
