#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace keybell::cluster {

// The key of a feed's partition: "timeouts:{a.17}". Only a key's first tag counts, so in a name
// with a brace the home goes before that. Without a home it is the feed's own name, under which
// the records of a single server's feed stay when its data founds a cluster.
std::string PartitionName(std::string_view feed, std::string_view home);

struct PartitionNameParts {
  std::string feed;
  std::string_view home;
};

// The reverse, for any key of that form with a home.
std::optional<PartitionNameParts> SplitPartitionName(std::string_view key);

}  // namespace keybell::cluster
