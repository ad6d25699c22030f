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
  all.reserve(backend.feeds().all().size());
  for (const auto& [name, feed] : backend.feeds().all()) {
    std::vector<Feed::GroupFigures> groups = feed->Groups();
    FeedFigures figures{feed.get(), WorstOf(groups, now)};
    const std::string_view words[] = {"feed.info", feed->name()};
    figures.shows_groups = access.MayRun(user, words, feed->db()).ok();
    if (figures.shows_groups) figures.groups = std::move(groups);
    all.push_back(std::move(figures));
  }
  // Those in trouble come first, so that a list which is cut short has them. A backlog can be 0 ms
  // old.
  std::ranges::stable_sort(all, std::greater(), [](const FeedFigures& figures) {
    return std::tuple(figures.feed->rejecting(), figures.backlog.millis, figures.backlog.lag);
  });
  for (FeedFigures& figures : all) {
    if (figures.groups.size() < 2) continue;  // the sort would allocate
    std::ranges::stable_sort(figures.groups, std::greater(), [now](const auto& group) {
      return std::pair(OldestUnacknowledgedAge(group, now), group.lag);
    });
  }
  return all;
}

}  // namespace keybell::http
