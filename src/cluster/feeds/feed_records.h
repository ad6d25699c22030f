#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"
#include "feeds/definition.h"

namespace keybell {

class Feed;
class Random;

namespace cluster {

// What etcd holds of feeds. docs/file-formats.md has the forms.

// By the feed's name.
inline constexpr std::string_view kFeedKeys = "feeds/";
// By the ID of a feed that has been dropped, with its name. Only this makes a shard drop one.
inline constexpr std::string_view kDroppedFeedKeys = "dropped-feeds/";
// By shard.
inline constexpr std::string_view kFeedReportKeys = "feed-reports/";

inline std::string KeyIn(std::string_view keys, std::string_view name) {
  return std::string(keys).append(name);
}

// A feed of the cluster.
struct FeedRecord {
  // Every node keeps a copy of them all, and reads it whole when it starts.
  static constexpr size_t kMaxCount = 1000;
  static constexpr size_t kMaxSize = 64 * kKiB;
  static constexpr size_t kMaxTotalSize = 2 * kMiB;

  static std::string DescribeLimits();
  static std::string NewId(Random& random);
  // The feed that this one is a partition of, or would become, with the groups that it has now.
  static FeedRecord Of(const Feed& feed);
  static Result<FeedRecord> Parse(std::string_view text);
  std::string Format() const;
  // Forgets the groups that were asked for longest ago, before `spared`, until it is within its
  // limits. Fails if that is not enough.
  Status Fit(int64_t spared);

  std::string name;
  std::string id;
  // Rises with each FEED.CREATE, and is at least its time in Unix milliseconds, so that it also
  // tells which of two feeds of one name is the later.
  int64_t version = 0;
  FeedDefinition definition;
  // With the version that last asked for each. A partition creates a group once for each time, so
  // one that has been destroyed stays so.
  std::map<std::string, int64_t> groups;
  // If this version only repeats an earlier one, the revision of that in etcd.
  int64_t repeats = 0;
};

// What a shard's primary has done about the feeds, and can no longer lose.
struct FeedReport {
  bool operator==(const FeedReport&) const = default;

  static Result<FeedReport> Parse(std::string_view text);
  std::string Format() const;

  // It has followed all definitions and drops up to this revision,
  int64_t revision = 0;
  // except for the feeds with these IDs, for these reasons. A name stands for a record that it
  // cannot read.
  std::map<std::string, std::string, std::less<>> problems;
  // The IDs of the feeds that have a sealed partition, by home. Each of the shard's sealed homes
  // is here, if only to say that it has none.
  std::map<std::string, std::set<std::string, std::less<>>, std::less<>> sealed;
};

}  // namespace cluster
}  // namespace keybell
