#pragma once

#include <cstdint>
#include <vector>

#include "feeds/feed.h"
#include "http/access.h"
#include "http/backend.h"

namespace keybell::http {

// A feed as one user may see it. It is good until the next command.
struct FeedFigures {
  const Feed* feed;
  // Of all its groups, as INFO tells them.
  uint64_t most_lag = 0;
  int64_t oldest_millis = 0;
  // Only for a user who may run FEED.INFO on it.
  bool shows_groups = false;
  std::vector<Feed::GroupFigures> groups = {};
};

// None while data is being loaded.
std::vector<FeedFigures> CollectFeedFigures(const Backend& backend, const Access& access,
                                            const User& user);

}  // namespace keybell::http
