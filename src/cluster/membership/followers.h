#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/membership/seat.h"
#include "cluster/proposer.h"
#include "cluster/safekeeping.h"
#include "replication/replica.h"
#include "replication/supervisor.h"

namespace keybell::cluster {

// A primary's list, in etcd, of the replicas that may succeed it, and what can be promised on the
// strength of that list.
class Followers final : public Safekeeping, public Supervisor {
 public:
  explicit Followers(const Seat& seat);

  // A job: lists replicas that have caught up, and strikes off those that have long been silent.
  Wake Run(int64_t now);
  // For a primary that is stopping: strikes off all that are not connected, which lack its last
  // changes. Nothing if that changes nothing.
  std::optional<Etcd::Transaction> LastWill() const;
  // Null unless it is being sent the stream.
  Replica* Find(std::string_view id) const;

  Mark Begin() override;
  bool IsSafe(Mark mark) override;
  Result<bool> IsSaved(Mark mark) override;

  std::string Introduction() const override;
  Result<std::string> Welcome(std::string_view introduction) const override;
  void Vouch(bool anyone_waits) override;

 private:
  // A replica that is listed, or may be at any moment.
  struct Heir {
    uint64_t goal = 0;  // the offset that it needs, to be listed
    int64_t heard_at = 0;
    bool proposed = false;  // in a transaction that may yet land
  };

  void Refresh(int64_t now);
  Etcd::Transaction Listing(std::vector<std::string> ids) const;
  bool IsListed(std::string_view id) const;
  bool Stands(std::string_view id) const;
  void Confirm();
  void Hurry();

  Seat seat_;
  Proposer proposer_;
  // Of the shard's record, as the rest knows it.
  int64_t term_ = 0;
  int64_t revision_ = 0;
  std::map<std::string, Heir, std::less<>> heirs_;
  int64_t confirm_at_ = kNever;
  bool confirming_ = false;
  int64_t hurried_at_ = 0;
};

}  // namespace keybell::cluster
