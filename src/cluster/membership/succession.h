#pragma once

#include <cstdint>
#include <string>

#include "cluster/membership/followers.h"
#include "cluster/membership/seat.h"
#include "cluster/proposer.h"
#include "engine/pause.h"

namespace keybell::cluster {

// CLUSTER FAILOVER. A replica asks through etcd. Its primary pauses writes until that has them
// all, resigns, and only then gives it the next epoch.
class Succession {
 public:
  Succession(const Seat& seat, const Followers& followers);

  void AddCommand();
  // This node never leads again in that epoch, since the transfer may land at any time.
  bool has_resigned(int64_t epoch) const { return epoch == resigned_epoch_; }
  // Whether this node has been told to take over a shard that has no primary.
  bool forced() const;

  // A job. Call it again once a resignation has taken effect.
  Wake Run(int64_t now);

 private:
  Status FailOver(Call& call);
  const Member* Claimant(const Shard& shard) const;
  Wake CatchUp(const Shard& shard, const Member& claimant, int64_t now);
  void Transfer(const Shard& shard);
  void EndPause();

  Seat seat_;
  const Followers& followers_;
  Proposer proposer_;
  Pause pause_;
  int64_t gives_up_at_ = kNever;
  int64_t resigned_epoch_ = -1;
  std::string heir_;  // that had caught up by then
  int64_t forced_epoch_ = -1;
};

}  // namespace keybell::cluster
