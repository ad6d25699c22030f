#pragma once

#include <cstdint>
#include <string>

#include "base/files.h"
#include "cluster/membership/identity.h"
#include "cluster/membership/seat.h"
#include "cluster/proposer.h"

namespace keybell::cluster {

// Founds or joins the cluster, and keeps this node's record among its members.
class Enrolment {
 public:
  explicit Enrolment(const Seat& seat);

  // Takes the data folder, and gives the node's ID.
  Result<std::string> Open();
  // Whether that is the cluster that this node has joined, and not as it was before a move or an
  // election.
  bool Belongs(const Topology& topology) const;
  // Call before acting on it.
  void Remember(const Topology& topology);

  // Takes the next step towards the cluster having `self` as a member, under its lease. Returns
  // whether it has. An error is the end of this server.
  Result<bool> Advance(const Topology& topology, const Member& self, bool loaded);
  Wake wake() const { return proposer_.wake(); }

 private:
  bool HasSlotsAsKnown(const Topology& topology) const;
  bool HasLeadershipAsKnown(const Topology& topology) const;
  void RestoreLeadership(const Topology& topology);
  void Found(const Member& self);
  Status Join(const Topology& topology);
  bool Register(const Topology& topology, const Member& self);
  void Complain(std::string text);

  Seat seat_;
  FileSystem& files_;
  Proposer proposer_;
  Identity identity_;
  SlotSet remembered_;
  int64_t revoked_lease_ = 0;
  std::string complaint_;
};

}  // namespace keybell::cluster
