#include "http/feed_figures.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "engine/engine.h"
#include "feeds/reports.h"

namespace keybell::http {

std::vector<FeedFigures> CollectFeedFigures(const Backend& backend, const Access& access,
                                            const User& user) {
  std::vector<FeedFigures> all;
  if (backend.loading()) return all;
  const int64_t now = backend.engine().keyspace().now();
  for (const auto& [name, feed] : backend.feeds().all()) {
    FeedFigures figures{feed.get()};
    std::vector<Feed::GroupFigures> groups = feed->Groups();
    for (const Feed::GroupFigures& group : groups) {
      figures.most_lag = std::max(figures.most_lag, group.lag);
      figures.oldest_millis = std::max(figures.oldest_millis, OldestUnacknowledgedAge(group, now));
    }
    const std::string_view words[] = {"feed.info", feed->name()};
    figures.shows_groups = access.MayRun(user, words, feed->db()).ok();
    if (figures.shows_groups) figures.groups = std::move(groups);
    all.push_back(std::move(figures));
  }
  // Those in trouble come first, so that a list which is cut short has them. A backlog can be 0 ms
  // old.
  std::ranges::stable_sort(all, std::greater(), [](const FeedFigures& figures) {
    return std::tuple(figures.feed->rejecting(), figures.oldest_millis, figures.most_lag);
  });
  for (FeedFigures& figures : all) {
    std::ranges::stable_sort(figures.groups, std::greater(), [now](const auto& group) {
      return std::pair(OldestUnacknowledgedAge(group, now), group.lag);
    });
  }
  return all;
}

}  // namespace keybell::http
