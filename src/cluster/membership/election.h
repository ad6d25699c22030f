#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cluster/membership/ballot.h"
#include "cluster/membership/seat.h"
#include "cluster/proposer.h"

namespace keybell::cluster {

// This node's part in finding a primary for its shard, while that has none.
class Election {
 public:
  explicit Election(const Seat& seat);

  // Call while this node is a member and stands by. With `forced`, it takes over whatever it has.
  Wake Run(int64_t now, Ballot::Data data, bool forced);

 private:
  std::vector<Voter> VotersOf(const Shard& shard) const;
  void ExplainDelay(const Shard& shard);

  Seat seat_;
  Proposer proposer_;
  int64_t epoch_ = -1;  // that the latest election follows
  int64_t patient_until_ = 0;
  bool explained_ = false;
};

}  // namespace keybell::cluster
