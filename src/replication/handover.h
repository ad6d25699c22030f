#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/engine.h"
#include "engine/pause.h"
#include "replication/network.h"
#include "replication/replica.h"

namespace keybell {

class Replication;

// The two occasions on which a primary pauses writes until replicas have caught up: FAILOVER, and
// a stop.
class Handover final : private StopDelayer {
 public:
  Handover(Engine& engine, Replication& replication);

  bool failing_over() const { return failover_.has_value(); }
  // As INFO gives it.
  std::string_view failover_state() const;

  // A job.
  Wake Run(int64_t now);

 private:
  struct Failover {
    std::optional<Address> target;
    bool force = false;
    int64_t gives_up_at = kNever;
    bool has_stepped_down = false;
  };
  struct WaitingStop {
    StopRequest request;
    int64_t gives_up_at;
  };

  bool Delay(const StopRequest& request) override;
  bool Abort() override;

  Status FailOver(Call& call);
  Status CheckCanFailOver(const Failover& failover) const;
  void ContinueFailover(int64_t now);
  void EndFailover(const Status& outcome);
  bool AnyLags(uint64_t offset) const;
  void ContinueStop(int64_t now);
  void CancelStop();
  void SettlePause(const Client* by = nullptr);

  Engine& engine_;
  Replication& replication_;
  Pause failover_pause_;
  Pause stop_pause_;
  std::optional<Failover> failover_;
  std::optional<WaitingStop> stop_;
  std::optional<uint64_t> goal_;  // the offset that replicas have been asked about
};

}  // namespace keybell
