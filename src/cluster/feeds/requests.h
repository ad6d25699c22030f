#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/commons.h"
#include "cluster/feeds/directory.h"
#include "engine/call.h"
#include "engine/job.h"

namespace keybell::cluster {

// FEED.CREATE and FEED.DROP, on any node: the client waits while etcd is told, and then until the
// shards have reported that they follow.
class FeedRequests {
 public:
  static constexpr int64_t kPatienceSeconds = 10;

  FeedRequests(Commons& commons, FeedDirectory& directory)
      : commons_(commons), directory_(directory) {}

  Status Create(Call& call, FeedRequest request);
  Status Drop(Call& call);
  Wake Run(int64_t now);

 private:
  struct Creation {
    FeedDefinition definition;
    std::vector<std::string> groups;
    bool replace;
  };
  struct Request {
    enum class Stage : uint8_t { kUnsent, kSent, kStored };

    std::optional<Creation> creation;  // none for a drop
    uint64_t client = 0;
    std::string name;
    int64_t gives_up_at = 0;
    int64_t excuses_at = 0;
    Stage stage = Stage::kUnsent;

    // These hold once etcd has confirmed the records that they were derived from.
    Status refusal;
    std::string id;        // of the feed; empty if there is none to drop
    int64_t revision = 0;  // that the shards must follow
    int64_t repeats = 0;   // as in the FeedRecord
  };

  Status Begin(Call& call, std::optional<Creation> creation);
  void Send();
  void PlanCreations(const std::string& name, Etcd::Transaction& transaction);
  Result<FeedRecord> Plan(const Request& request, const FeedRecord* existing) const;
  void PlanDrop(Request& request, Etcd::Transaction& transaction) const;
  void ForgetOldDrops(Etcd::Transaction& transaction) const;
  void AfterCommit(const Result<bool>& outcome);

  bool Answer(Request& request, int64_t now);
  Result<std::string> FindLaggard(const Request& request, int64_t now) const;
  Status TimeOut(const Request& request, std::string_view laggard) const;

  Commons& commons_;
  FeedDirectory& directory_;
  // In the order of their coming. There is one transaction under way at a time, for all that are
  // kSent.
  std::map<uint64_t, Request> requests_;
  uint64_t serial_ = 0;
  int64_t sends_at_ = 0;
  int64_t paid_for_at_ = 0;  // when all that it has written to etcd is within its allowance
  std::string etcd_error_;
};

}  // namespace keybell::cluster
