#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cluster/commons.h"
#include "cluster/feeds/directory.h"
#include "cluster/feeds/partitions.h"
#include "cluster/proposer.h"
#include "engine/job.h"

namespace keybell::cluster {

// On a primary: has the partitions reconciled whenever that is due, and tells etcd the outcome once
// no failover or power cut can undo it.
class FeedKeeper {
 public:
  FeedKeeper(Commons& commons, const FeedDirectory& directory, Partitions& partitions);

  // Call after each change of the View, once the directory and the Router have followed it.
  void Reconcile();
  Wake Run(int64_t now);

 private:
  struct Pending {
    FeedReport report;
    Safekeeping::Mark mark;
  };

  bool IsPaused() const;
  void LogProblems(const FeedReport& report) const;
  void List(FeedRecord record);
  void Report();

  Commons& commons_;
  const FeedDirectory& directory_;
  Partitions& partitions_;
  Proposer proposer_;
  Partitions::Outcome outcome_;
  // Under which it was found.
  int64_t term_ = 0;
  std::string home_;
  bool is_news_ = false;  // it has yet to be compared with etcd's report
  int64_t due_at_ = kNever;
  std::optional<Pending> pending_;
};

}  // namespace keybell::cluster
