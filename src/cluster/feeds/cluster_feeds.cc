#include "cluster/feeds/cluster_feeds.h"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "cluster/feeds/directory.h"
#include "cluster/feeds/keeper.h"
#include "cluster/feeds/partitions.h"
#include "cluster/feeds/publishers.h"
#include "cluster/feeds/requests.h"
#include "commands/effects.h"
#include "engine/engine.h"
#include "engine/key_positions.h"
#include "engine/memory/memory_limit.h"
#include "feeds/authority.h"
#include "feeds/feeds.h"
#include "feeds/reports.h"

namespace keybell::cluster {

class ClusterFeeds::Parts final : private FeedAuthority, private Annex {
 public:
  Parts(Commons& commons, Router& router)
      : commons_(commons),
        directory_(commons.etcd, commons.view),
        partitions_(commons, router, directory_),
        keeper_(commons, directory_, partitions_),
        requests_(commons, directory_),
        publishers_(commons, router, directory_, partitions_) {}

  void Start() {
    commons_.feeds.set_authority(*this);
    commons_.engine.AddAnnex(*this);
    publishers_.Update();
    commons_.view.OnChange([this] {
      directory_.Refresh();
      keeper_.Reconcile();
      publishers_.Update();
    });
    commons_.engine.AddJob([this](const TimeSlice& slice) {
      const Wake wake = keeper_.Run(slice.start());
      return Earlier(wake, requests_.Run(slice.start()));
    });
  }

  FeedHandoff& handoff() { return partitions_; }

 private:
  Status Create(Call& call, FeedRequest request) override {
    return requests_.Create(call, std::move(request));
  }
  Status Drop(Call& call) override { return requests_.Drop(call); }
  Status List(Call& call) override;
  Status ListPartitions(Call& call) override;
  Status Describe(Call& call) override;
  Status CheckKeys(const Call& call) override;
  Status CheckLoaded() override;

  Status CheckCurrent() const;
  Result<const FeedRecord*> Find(std::string_view name) const;

  Commons& commons_;
  FeedDirectory directory_;
  Partitions partitions_;
  FeedKeeper keeper_;
  FeedRequests requests_;
  PublisherGate publishers_;
};

// A worker that believed a node which is cut off from etcd would never learn of a new partition.
Status ClusterFeeds::Parts::CheckCurrent() const {
  KB_TRY(directory_.CheckKnown());
  return commons_.view.has_lease() ? Ok()
                                   : Error("CLUSTERDOWN This node is out of touch with etcd");
}

Result<const FeedRecord*> ClusterFeeds::Parts::Find(std::string_view name) const {
  KB_TRY(CheckCurrent());
  const FeedRecord* feed = directory_.Find(name);
  if (feed == nullptr) return Error(kNoSuchFeed);
  return feed;
}

Status ClusterFeeds::Parts::List(Call& call) {
  KB_TRY(CheckCurrent());
  call.reply.Array(directory_.feeds().size());
  for (const auto& [name, feed] : directory_.feeds()) call.reply.Bulk(name);
  return Ok();
}

Status ClusterFeeds::Parts::ListPartitions(Call& call) {
  KB_TRY(const FeedRecord* feed, Find(call.key()));
  return call.reply.BulkArray(directory_.PartitionsOf(*feed));
}

Status ClusterFeeds::Parts::Describe(Call& call) {
  KB_TRY(const FeedRecord* feed, Find(call.key()));
  const size_t bound = feed->definition.Bound(call.engine.memory_limit().limit());
  ReplyDefinition(call.reply, feed->definition, bound, 1);
  call.reply.Bulk("partitions");
  return call.reply.BulkArray(directory_.PartitionsOf(*feed));
}

Status ClusterFeeds::Parts::CheckKeys(const Call& call) {
  const Command& command = call.command;
  const bool on_stream = command.group == Group::kStream;
  const bool may_create =
      command.Has(on_stream ? kDenyOom : kWrite) && command.group != Group::kFeed;
  if (IsReplayed(call) || (!on_stream && !may_create)) return Ok();
  Status refusal;
  ForEachKey(command, call.args, [&](std::string_view key, int flags) {
    if (on_stream && !call.db.Holds(key) && directory_.Find(key) != nullptr) {
      refusal = Error(
          "ERR in a cluster, the records of feed {} are in its partitions, which FEED.PARTITIONS "
          "names",
          Quote(key));
      return;
    }
    // XREADGROUP fails by itself, for want of its group.
    if (command.name != "xread" && (!may_create || (flags & (kInsert | kUpdate)) == 0)) return;
    const FeedRecord* feed = directory_.FindByPartition(key);
    if (feed == nullptr || call.db.Holds(key)) return;
    refusal = Error("ERR feed {} has no partition {} now. FEED.PARTITIONS names those that it has",
                    Quote(feed->name), Quote(key));
  });
  return refusal;
}

// A single server's feeds become the cluster's, so they must be within its limits.
Status ClusterFeeds::Parts::CheckLoaded() {
  constexpr std::string_view kWayOut =
      "Start without cluster-enabled, as a single server, and use FEED.DROP or FEED.CREATE ... "
      "REPLACE";
  size_t count = 0;
  size_t size = 0;
  for (const auto& [name, feed] : commons_.feeds.catalog().all()) {
    if (feed->partition()) continue;
    FeedRecord record = FeedRecord::Of(*feed);
    record.id = FeedRecord::NewId(commons_.engine.random());
    record.version = kNever - 1;
    if (const Status fits = record.Fit(kNever); !fits.ok()) {
      return Error("feed {} is too large: {}. {}", Quote(feed->name()), fits.message(), kWayOut);
    }
    ++count;
    size += record.Format().size();
  }
  if (count <= FeedRecord::kMaxCount && size <= FeedRecord::kMaxTotalSize) return Ok();
  return Error("the data has {} feeds, and {}. {}", count, FeedRecord::DescribeLimits(), kWayOut);
}

ClusterFeeds::ClusterFeeds(Commons& commons, Router& router)
    : parts_(std::make_unique<Parts>(commons, router)) {}

ClusterFeeds::~ClusterFeeds() = default;

void ClusterFeeds::Start() { parts_->Start(); }

FeedHandoff& ClusterFeeds::handoff() { return parts_->handoff(); }

}  // namespace keybell::cluster
