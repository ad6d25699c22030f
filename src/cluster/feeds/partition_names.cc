#include "cluster/feeds/partition_names.h"

#include <fmt/core.h>

namespace keybell::cluster {

std::string PartitionName(std::string_view feed, std::string_view home) {
  if (home.empty()) return std::string(feed);
  const size_t brace = feed.find('{');
  if (brace == std::string_view::npos) return fmt::format("{}:{{{}}}", feed, home);
  return fmt::format("{}{{{}}}{}", feed.substr(0, brace), home, feed.substr(brace));
}

std::optional<PartitionNameParts> SplitPartitionName(std::string_view key) {
  const size_t open = key.find('{');
  const size_t close = key.find('}', open);
  if (close == std::string_view::npos || close == open + 1) return std::nullopt;
  const std::string_view before = key.substr(0, open);
  const std::string_view home = key.substr(open + 1, close - open - 1);
  const std::string_view after = key.substr(close + 1);
  if (after.starts_with('{')) return PartitionNameParts{std::string(before).append(after), home};
  if (!after.empty() || !before.ends_with(':')) return std::nullopt;
  return PartitionNameParts{std::string(before.substr(0, open - 1)), home};
}

}  // namespace keybell::cluster
