#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cluster/commons.h"
#include "cluster/feeds/directory.h"
#include "cluster/moves/feed_handoff.h"

namespace keybell {

class Feed;

namespace cluster {

class Router;

// A primary's partitions. It makes them what etcd says, and hands them over with slots. All changes
// to them but records are made here, and only etcd's word that a feed was dropped loses any.
class Partitions final : public FeedHandoff {
 public:
  struct Outcome {
    // Whether the report is the whole truth. If not, something has to wait, for a slot or for etcd.
    bool settled = true;
    FeedReport report;
    // A feed that etcd lacks, or has in an older form: it has been restored from a backup, or the
    // data was a single server's.
    std::optional<FeedRecord> unlisted;
  };

  Partitions(Commons& commons, const Router& router, const FeedDirectory& directory)
      : commons_(commons), router_(router), directory_(directory) {}

  // Call between commands, on a primary in office.
  Outcome Reconcile();
  // Whether this node can now add a record to every feed that it has followed, or to this one.
  bool CanRecord() const;
  bool CanRecord(std::string_view name) const;

  std::string Describe(const SlotSet& slots) override;
  Status Receive(std::string_view description, std::string_view home) override;
  void Release(const SlotSet& slots) override;
  bool KeepsSealed(std::string_view home) override;

 private:
  Outcome Reconcile(std::string_view home);
  void Review(Feed& feed, std::string_view home, Outcome& outcome);
  Status Follow(const FeedRecord& record, std::string_view home, Outcome& outcome);
  void Update(Feed& feed, const FeedRecord& record);
  Status Seal(Feed& feed, std::string_view home);
  bool IsSpent(const Feed& feed) const;

  Result<Feed*> Add(const FeedRecord& record, std::string_view key);
  void Enlist(Feed& feed, const FeedRecord& record, int64_t sealed_at);
  Status Succeed(const FeedRecord& record, int64_t floor, std::string_view home);
  Status ReceiveOne(std::string_view line, std::string_view home);

  Feed* Find(std::string_view key) const;
  bool Owns(std::string_view key) const;
  bool IsHeld(std::string_view key) const;
  int64_t now() const;

  Commons& commons_;
  const Router& router_;
  const FeedDirectory& directory_;
  bool has_problems_ = false;
};

}  // namespace cluster
}  // namespace keybell
