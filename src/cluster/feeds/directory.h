#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/etcd/etcd.h"
#include "cluster/feeds/feed_records.h"
#include "cluster/view.h"

namespace keybell::cluster {

// What etcd says of the cluster's feeds, as far as this node has heard.
class FeedDirectory {
 public:
  template <typename T>
  struct Stored {
    int64_t revision = 0;
    std::optional<T> value;  // none if this version of Keybell cannot read it
  };
  template <typename T>
  using Shelf = std::map<std::string, Stored<T>, std::less<>>;

  FeedDirectory(const Etcd& etcd, const View& view) : etcd_(etcd), view_(view) {}

  // Catches up with etcd's records. Pointers into this last until then.
  void Refresh();

  // Whether this node has joined, and so knows the feeds.
  bool known() const { return known_; }
  Status CheckKnown() const { return known_ ? Ok() : Error(kClusterDown); }
  // Of the latest definition or drop.
  int64_t revision() const { return revision_; }
  size_t total_size() const { return total_size_; }
  // By name.
  const Shelf<FeedRecord>& feeds() const { return feeds_; }
  // Their names, by ID.
  const Shelf<std::string>& dropped() const { return dropped_; }

  const FeedRecord* Find(std::string_view name) const;
  // 0 if there is no such feed.
  int64_t RevisionOf(std::string_view name) const;
  // Empty if the shard has made none.
  const FeedReport& ReportOf(std::string_view shard) const;
  // The revision that all shards with keys have followed.
  int64_t FollowedByAll() const;

  // Their keys, sealed ones first.
  std::vector<std::string> PartitionsOf(const FeedRecord& feed) const;
  // The feed that has, or could once have had, a partition with this key and a home.
  const FeedRecord* FindByPartition(std::string_view key) const;

 private:
  const Etcd& etcd_;
  const View& view_;
  bool known_ = false;
  int64_t revision_ = 0;
  size_t total_size_ = 0;
  Shelf<FeedRecord> feeds_;
  Shelf<std::string> dropped_;
  Shelf<FeedReport> reports_;
};

}  // namespace keybell::cluster
