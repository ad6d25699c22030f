#pragma once

#include <cstdint>

#include "base/clock.h"
#include "cluster/etcd/etcd.h"
#include "engine/job.h"

namespace keybell::cluster {

// For a part that derives its next step from etcd's records, and so needs no outcome: it has one
// transaction under way at a time, and pauses after one that failed.
class Proposer {
 public:
  Proposer(Etcd& etcd, const Clock& clock) : etcd_(etcd), clock_(clock) {}

  // Does nothing unless ready().
  void Propose(Etcd::Transaction transaction);
  bool ready() const { return clock_.SteadyMicros() >= ready_at_; }
  // When a pause ends. An answer starts a turn by itself.
  Wake wake() const { return ready() ? Wake{} : Wake{.steady = ready_at_}; }

 private:
  Etcd& etcd_;
  const Clock& clock_;
  int64_t ready_at_ = 0;
};

}  // namespace keybell::cluster
