#include "http/feed_metrics.h"

#include <utility>

#include "base/bytes.h"
#include "base/check.h"
#include "base/numbers.h"
#include "feeds/reports.h"
#include "http/encodings.h"

namespace keybell::http {
namespace {

constexpr double kMillisPerSecond = 1000;
constexpr size_t kMostLabelBytes = kMiB;

constexpr SampleTable::Family kFeedFamilies[] = {
    {"feed_records", "Records that a feed holds."},
    {"feed_records_made_total", "Its last seq."},
    {"feed_size_bytes", "The size of its records."},
    {"feed_limit_bytes", "Its MAXBYTES."},
    {"feed_full", "1 while it refuses writes."},
    {"feed_dropped_records_total", "Records that a group needed and ONFULL DROP removed."},
    {"feed_rejected_commands_total", "FEEDFULL errors."},
    {"feed_lag_records", "The largest lag among its groups."},
    {"feed_oldest_unacknowledged_seconds", "The greatest such age among its groups."},
};

void AddFeed(SampleTable& table, std::string_view labels, const FeedFigures& figures) {
  const Feed& feed = *figures.feed;
  const Stream stream = feed.stream();
  table.AddRow(labels, stream.records().size(), stream.records().added(), stream.records().bytes(),
               feed.bound(), feed.full(), feed.losses().dropped, feed.rejected, figures.backlog.lag,
               figures.backlog.millis / kMillisPerSecond);
}

constexpr SampleTable::Family kGroupFamilies[] = {
    {"group_lag_records", "Records that a group has yet to read."},
    {"group_pending_records", "Records that it has read and not acknowledged."},
    {"group_oldest_unacknowledged_seconds", "The age of the oldest of either kind."},
};

void AddGroup(SampleTable& table, std::string_view labels, const Feed::GroupFigures& group,
              int64_t now) {
  table.AddRow(labels, group.lag, group.pending,
               OldestUnacknowledgedAge(group, now) / kMillisPerSecond);
}

}  // namespace

FeedMetrics::FeedMetrics(std::span<const FeedFigures> all, int64_t now)
    : feeds_(kFeedFamilies), groups_(kGroupFamilies) {
  size_t total = all.size();
  std::string labels;
  for (const FeedFigures& figures : all) {
    total += figures.groups.size();
    if (feeds_.label_bytes() > kMostLabelBytes) continue;
    labels.assign("db=\"").append(NumberText(int64_t{figures.feed->db()}).view());
    labels.append("\",feed=").append(QuotedName(figures.feed->name()));
    AddFeed(feeds_, labels, figures);
    const size_t shared = labels.append(",group=").size();
    for (const Feed::GroupFigures& group : figures.groups) {
      if (groups_.label_bytes() > kMostLabelBytes) break;
      if (group.name.size() > kKiB) continue;
      AddGroup(groups_, labels.erase(shared).append(QuotedName(group.name)), group, now);
    }
  }
  Exposition ending;
  ending.Family("unlisted_feeds_and_groups", "Those that are left out here for their names' size.");
  ending.Sample(total - feeds_.rows() - groups_.rows());
  ending_ = std::move(ending.text);
  left_ = feeds_.TextSize() + groups_.TextSize() + ending_.size();
}

std::string_view FeedMetrics::Next() {
  constexpr size_t kPiece = 64 * kKiB;
  piece_.text.clear();
  const bool ends = feeds_.Write(piece_, kPiece) && groups_.Write(piece_, kPiece);
  if (ends) piece_.text += ending_;
  left_ -= piece_.text.size();
  KB_CHECK(ends == (left_ == 0));
  return piece_.text;
}

}  // namespace keybell::http
