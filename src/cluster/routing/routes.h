#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "cluster/commons.h"
#include "cluster/routing/addresses.h"
#include "engine/hooks.h"

namespace keybell::cluster {

// Decides whether a command runs here, waits, goes to another node, or cannot run anywhere now.
//
// It goes by its own copy of the View, which changes only between commands, so a script or a
// transaction that has begun gets the same answers to its end.
class Routes final : public Gate, public Deferrer {
 public:
  Routes(Engine& engine, Replication& replication, const View& view, const Addresses& addresses);

  // Returns whether what this node may run has changed.
  bool Update(const SlotSet& held);

  // Those of this node's shard.
  const SlotSet& own() const { return own_; }
  // Whether that shard has a primary in office, as far as this node knows.
  bool shard_is_up() const {
    return standing_ == Standing::kLeading || standing_ == Standing::kFollowing;
  }

  Status Admit(const Client& client, const Command& command, Args args) override;
  bool MustWait(const Client& client, Database& db, const Command& command, Args args) override;

 private:
  enum class Standing : uint8_t { kOutside, kLeading, kOutOfOffice, kFollowing, kLeaderless };
  enum class Verdict : uint8_t { kRun, kMoved, kNotServed, kDown, kOnlyReads, kOnlyPrimaryWrites };

  struct Owner {
    SlotSet slots;
    std::optional<Member> leader;
  };
  static constexpr uint16_t kNobody = UINT16_MAX;

  void ReadOwners();
  Standing ReadStanding() const;
  bool HasCopy() const;
  Status Route(const Client& client, const Command& command, Args args) const;
  Verdict Judge(const Client& client, const Command& command, Slot slot) const;
  Status Refusal(const Client& client, Verdict verdict, Slot slot) const;
  static Status RefusalOfCall(Verdict verdict);

  const CommandTable& commands_;
  Replication& replication_;
  const View& view_;
  const Addresses& addresses_;
  bool reads_when_down_ = false;

  SlotSet served_;  // where this node may run anything
  SlotSet own_;
  SlotSet held_;
  Standing standing_ = Standing::kOutside;
  bool is_follower_ = false;
  std::vector<Owner> owners_;
  std::array<uint16_t, kSlotCount> owner_of_;  // in owners_
};

}  // namespace keybell::cluster
