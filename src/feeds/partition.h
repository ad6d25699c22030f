#pragma once

#include <cstdint>
#include <string>

namespace keybell {

// What makes a feed one shard's share of a cluster's feed.
struct Partition {
  bool operator==(const Partition&) const = default;

  std::string feed;     // the name of the cluster's feed
  std::string id;       // tells that from other feeds that have had the name
  int64_t version = 0;  // of the cluster's definition and groups, as last applied
  // Unix milliseconds.
  int64_t floor = 0;      // no new record's ID is below it
  int64_t sealed_at = 0;  // since when it records nothing; 0 while it records
};

}  // namespace keybell
