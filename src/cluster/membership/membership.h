#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include "cluster/membership/election.h"
#include "cluster/membership/enrolment.h"
#include "cluster/membership/fence.h"
#include "cluster/membership/followers.h"
#include "cluster/membership/lease.h"
#include "cluster/membership/succession.h"
#include "replication/network.h"

namespace keybell::cluster {

// Gives this node the role that etcd's records give it, and keeps the View current.
class Membership {
 public:
  // What it needs of the network.
  struct Addressing {
    // Fills in where this node listens.
    std::function<void(Member&)> locate;
    // Whether replicas use TLS.
    std::function<bool()> replicates_over_tls;
  };

  Membership(Engine& engine, Replication& replication, Etcd& etcd, View& view);

  // Once the table has CLUSTER.
  void AddCommands() { succession_.AddCommand(); }
  const Options& options() const { return options_; }
  Safekeeping& safekeeping() { return followers_; }

  // Before the data is loaded, and before the parts that follow the View start.
  Status Start(Addressing addressing);
  // After the engine has stopped. `done` is called when the lease has been given up, or cannot be.
  void Leave(const std::function<void()>& done);

 private:
  void ReadRecords();
  void CheckLease();
  Wake Run(int64_t now);
  bool Enrol(int64_t now);
  void Settle(bool records_changed);
  void TakeRole(int64_t term);
  void Follow();
  Wake WatchLink(int64_t now);
  bool loaded() const;
  Ballot::Data OwnData() const;

  Options options_;
  View& view_;
  Seat seat_;
  Addressing addressing_;
  Lease lease_;
  Enrolment enrolment_;
  Election election_;
  Followers followers_;
  Succession succession_;
  Fence fence_;

  // As etcd has it, which may be another cluster's. Nothing while it cannot be read.
  std::optional<Topology> found_;
  bool changed_ = false;  // since the last look at the enrolment
  bool enrolled_ = false;
  Member announced_;
  int64_t next_look_ = 0;

  // The epoch and the address of the primary that this node follows.
  std::optional<std::pair<int64_t, Address>> followed_;
  int64_t relink_at_ = kNever;
  int64_t last_term_ = 0;
  bool has_followed_ = false;
};

}  // namespace keybell::cluster
