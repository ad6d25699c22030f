#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "engine/engine.h"
#include "replication/handover.h"
#include "replication/history.h"
#include "replication/link.h"
#include "replication/local_writes.h"
#include "replication/network.h"
#include "replication/options.h"
#include "replication/replicas.h"
#include "replication/waits.h"
#include "storage/storage.h"

namespace keybell {

class Feeds;

// Whether this server is a primary or a replica, and what it therefore refuses.
class Replication final : private Gate, private Storage::Follower {
 public:
  Replication(Engine& engine, Storage& storage, Feeds& feeds, Network& network);

  // Call once, as soon as the data is loaded.
  void Start();

  bool is_replica() const { return options_.primary.has_value(); }
  // See Link::Start for `handed_over`.
  void Follow(const Address& primary, std::function<void(const Status&)> handed_over = {});
  void Promote();

  // Before the data is loaded. From then on this server stands by until it is told its role.
  Status Supervise(Supervisor& supervisor);
  Status CheckUnsupervised(std::string_view command) const;
  // Makes it a replica of nobody, with no replicas. Only between commands.
  void StandBy();
  bool started() const { return started_; }

  Storage& storage() { return storage_; }
  const ReplicationOptions& options() const { return options_; }
  History& history() { return history_; }
  Replicas& replicas() { return replicas_; }
  const Link& link() const { return link_; }
  const Handover& handover() const { return handover_; }

 private:
  Status Admit(const Client& client, const Command& command, Args args) override;
  Wake AfterWrite(int64_t now) override;
  std::string Bookmark() override;

  void SwitchGate();
  void StepDown();
  Wake RunJob(const TimeSlice& slice);
  void WriteInfo(InfoWriter& out) const;

  Engine& engine_;
  Storage& storage_;
  Feeds& feeds_;
  ReplicationOptions options_;
  History history_;
  Replicas replicas_;
  Link link_;
  LocalWrites local_writes_;
  Waits waits_;
  Handover handover_;
  bool started_ = false;
  // It lags behind is_replica() until the transaction that changed that has ended.
  bool stepped_down_ = false;
  // Connections can outlive this.
  std::shared_ptr<Replication*> alive_ = std::make_shared<Replication*>(this);
};

}  // namespace keybell
