#pragma once

#include <cstdint>
#include <optional>

#include "cluster/etcd/access.h"
#include "cluster/etcd/etcd.h"
#include "cluster/etcd/lane.h"
#include "cluster/etcd/waiting_line.h"
#include "engine/job.h"

namespace keybell::cluster::etcd {

// Grants, renews and revokes leases, on a connection of its own.
class Leases {
 public:
  enum class Verb : uint8_t { kGrant, kRenew, kRevoke };
  struct Call {
    Verb verb;
    int64_t argument;  // the seconds of a grant, or else the lease
    Etcd::Done<Etcd::Lease> done;
  };

  Leases(Server& server, Access& access)
      : access_(access), lane_(server, access, Purpose::kLeases) {}

  void Add(Call call);
  void Advance(int64_t now);
  Wake wake() const;

 private:
  void Send(Call call);
  Result<Etcd::Lease> Conclude(const Call& call, Result<Answer> answer);

  Access& access_;
  Lane lane_;
  WaitingLine<Call> waiting_;
  std::optional<Call> sent_;
};

}  // namespace keybell::cluster::etcd
