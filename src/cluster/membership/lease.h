#pragma once

#include <cstdint>

#include "base/clock.h"
#include "cluster/etcd/etcd.h"
#include "engine/job.h"

namespace keybell::cluster {

// This node's lease in etcd. It is renewed, and replaced when it has ended.
class Lease {
 public:
  Lease(Etcd& etcd, const Clock& clock, const int64_t& seconds)
      : etcd_(etcd), clock_(clock), seconds_(seconds) {}

  // 0 while there is none.
  int64_t id() const { return id_; }
  // The steady time before which it cannot run out. etcd may still end it sooner.
  int64_t sure_until() const { return sure_until_; }

  // A job.
  Wake Run(int64_t now);

 private:
  void TakeAnswer(int64_t sent_at, const Result<Etcd::Lease>& answer);

  Etcd& etcd_;
  const Clock& clock_;
  const int64_t& seconds_;
  int64_t id_ = 0;
  int64_t sure_until_ = 0;
  int64_t next_at_ = 0;  // kNever while an answer is due
};

}  // namespace keybell::cluster
