#pragma once

#include <vector>

#include "feeds/feed.h"
#include "feeds/reports.h"
#include "http/access.h"
#include "http/backend.h"

namespace keybell::http {

// A feed as one user may see it. It is good until the next command.
struct FeedFigures {
  const Feed* feed;
  GroupBacklog backlog;
  // Only for a user who may run FEED.INFO on it.
  bool shows_groups = false;
  std::vector<Feed::GroupFigures> groups = {};
};

// None while data is being loaded.
std::vector<FeedFigures> CollectFeedFigures(const Backend& backend, const Access& access,
                                            const User& user);

}  // namespace keybell::http
