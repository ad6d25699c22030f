#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/moves/feed_handoff.h"
#include "cluster/moves/ledger.h"
#include "cluster/proposer.h"

namespace keybell::cluster {

// On a primary: deletes the keys of its shard's leftovers, and once that is safe strikes those from
// the slot map, with the sealed homes that no longer have a partition.
class Sweeper {
 public:
  Sweeper(const Commons& commons, const Ledger& ledger, FeedHandoff& feeds);

  void Reconsider();
  Wake Work(const TimeSlice& slice);
  // What has kept it waiting for long.
  const std::string& trouble() const { return trouble_; }

 private:
  struct Sweep {
    int64_t term;
    SlotSet slots;
    std::vector<std::string> homes;
    int slot = 0;
    uint64_t cursor = 0;
    std::optional<Safekeeping::Mark> mark;
  };

  Wake Start(const TimeSlice& slice);
  bool FindKeys();
  void Delete(const TimeSlice& slice);
  Wake Strike();
  Wake WaitFor(std::string_view cause, const TimeSlice& slice);

  const Commons commons_;
  const Ledger& ledger_;
  FeedHandoff& feeds_;
  Proposer proposer_;

  SlotSet doomed_;
  bool has_work_ = false;
  int64_t look_at_ = 0;
  std::optional<Sweep> sweep_;
  int64_t waiting_since_ = kNever;
  std::string trouble_;
};

}  // namespace keybell::cluster
