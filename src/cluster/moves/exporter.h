#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cluster/moves/export.h"

namespace keybell::cluster {

// Starts the plan's next move whenever this node is its source, and again after each failure.
class Exporter {
 public:
  Exporter(const Commons& commons, const Ledger& ledger, Router& router, FeedHandoff& feeds);

  void Reconsider();
  Wake Work(const TimeSlice& slice);
  // Why the move that it is to make has failed or is slow.
  const std::string& trouble() const { return trouble_; }

 private:
  Wake Continue(const TimeSlice& slice);
  Wake TakeUp(const Move& move);
  Wake Propose(Transfer transfer);
  void Blame(const Transfer& transfer, std::string_view cause);
  void ForgetFailures();

  const Commons commons_;
  const Ledger& ledger_;
  SlotCopier copier_;
  Proposer proposer_;
  const Export::Tools tools_;

  std::optional<Transfer> next_;  // if it is this shard's
  int64_t planned_for_slots_ = -1;
  int64_t planned_for_goal_ = -1;

  std::optional<Export> export_;
  int64_t tried_move_ = 0;
  int failures_ = 0;
  int failed_holds_ = 0;
  int64_t retry_at_ = 0;
  std::string trouble_;
};

}  // namespace keybell::cluster
