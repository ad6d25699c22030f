#include "cluster/feeds/directory.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/log.h"
#include "base/numbers.h"
#include "base/text.h"
#include "cluster/feeds/partition_names.h"

namespace keybell::cluster {
namespace {

// Parses only what has changed. Returns the size of the records.
template <typename T, typename Parse>
size_t Restock(FeedDirectory::Shelf<T>& shelf, const Etcd::Records& records, std::string_view keys,
               const Parse& parse) {
  FeedDirectory::Shelf<T> old = std::exchange(shelf, {});
  size_t size = 0;
  for (auto at = records.lower_bound(keys); at != records.end() && at->first.starts_with(keys);
       ++at) {
    const auto& [key, record] = *at;
    const std::string_view name = std::string_view(key).substr(keys.size());
    size += key.size() + record.value.size();
    if (const auto same = old.find(name);
        same != old.end() && same->second.revision == record.revision) {
      shelf.insert(shelf.end(), old.extract(same));
      continue;
    }
    Result<T> value = parse(record.value);
    if (!value.ok()) {
      Log(LogLevel::kWarning, "Cannot read {} in etcd: {}", Quote(key), value.message());
    }
    shelf[std::string(name)] = {record.revision,
                                value.ok() ? std::optional(*std::move(value)) : std::nullopt};
  }
  return size;
}

}  // namespace

void FeedDirectory::Refresh() {
  static const Etcd::Records kNone;
  known_ = etcd_.records() != nullptr && !view_.topology().cluster_id.empty();
  const Etcd::Records& records = known_ ? *etcd_.records() : kNone;
  total_size_ = Restock(feeds_, records, kFeedKeys, FeedRecord::Parse);
  total_size_ += Restock(dropped_, records, kDroppedFeedKeys,
                         [](const std::string& name) { return Result<std::string>(name); });
  Restock(reports_, records, kFeedReportKeys, FeedReport::Parse);
  revision_ = 0;
  for (const auto& [name, feed] : feeds_) revision_ = std::max(revision_, feed.revision);
  for (const auto& [id, drop] : dropped_) revision_ = std::max(revision_, drop.revision);
}

const FeedRecord* FeedDirectory::Find(std::string_view name) const {
  const auto found = feeds_.find(name);
  return found != feeds_.end() && found->second.value ? &*found->second.value : nullptr;
}

int64_t FeedDirectory::RevisionOf(std::string_view name) const {
  const auto found = feeds_.find(name);
  return found != feeds_.end() ? found->second.revision : 0;
}

const FeedReport& FeedDirectory::ReportOf(std::string_view shard) const {
  static const FeedReport kNone;
  const auto found = reports_.find(shard);
  return found != reports_.end() && found->second.value ? *found->second.value : kNone;
}

int64_t FeedDirectory::FollowedByAll() const {
  int64_t followed = revision_;
  for (const auto& [shard, holding] : view_.topology().slots) {
    if (view_.topology().IsRetired(shard)) continue;
    followed = std::min(followed, ReportOf(shard).revision);
  }
  return followed;
}

std::vector<std::string> FeedDirectory::PartitionsOf(const FeedRecord& feed) const {
  std::set<std::string> sealed;
  std::vector<std::string> recording;
  for (const auto& [shard, holding] : view_.topology().slots) {
    if (holding.home.empty()) continue;
    recording.push_back(PartitionName(feed.name, holding.home));
    const FeedReport& report = ReportOf(shard);
    for (const auto& [home, ids] : report.sealed) {
      if (ids.contains(feed.id) && home != holding.home) {
        sealed.insert(PartitionName(feed.name, home));
      }
    }
    // One that has only just come is not in the report yet.
    for (const std::string& home : holding.sealed_homes) {
      if (!report.sealed.contains(home)) sealed.insert(PartitionName(feed.name, home));
    }
  }
  recording.insert(recording.begin(), sealed.begin(), sealed.end());
  return recording;
}

const FeedRecord* FeedDirectory::FindByPartition(std::string_view key) const {
  const std::optional<PartitionNameParts> parts = SplitPartitionName(key);
  if (!parts) return nullptr;
  const size_t dot = parts->home.rfind('.');
  const bool is_a_home = dot != std::string_view::npos &&
                         ParseUnsigned(parts->home.substr(dot + 1)) &&
                         view_.topology().FindShard(parts->home.substr(0, dot)) != nullptr;
  return is_a_home ? Find(parts->feed) : nullptr;
}

}  // namespace keybell::cluster
