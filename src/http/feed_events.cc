#include "http/feed_events.h"

#include "feeds/feed.h"

namespace keybell::http {

bool FeedEvents::CanFinishRecord() const {
  const Feed* feed = place_.Find();
  return feed != nullptr && feed->stream().records().Find(*unfinished_);
}

EventStream::Step FeedEvents::Next(Buffer& out, int64_t /*now*/) {
  constexpr size_t kBatch = 64 * kKiB;
  if (!place_.backend().readable()) {
    synced_ = {};  // the data may be replaced
    return {};
  }
  // Readers discard an event that is cut off, and learn why when they come back.
  if (unfinished_ && !CanFinishRecord()) return {.over = true};
  const Feed* feed = unfinished_ ? place_.Find() : place_.Settle(out);
  if (feed == nullptr) return {.await = Await::kSync, .over = true};
  const bool has_news = !out.empty();

  const Stream stream = feed->stream();
  const StreamRecords& records = stream.records();
  auto cursor = unfinished_ ? records.Find(*unfinished_) : StreamRecords::Cursor();
  if (!unfinished_ && place_.id < records.last_id()) {
    if (const auto next = records.After(place_.id, 1); next.size > 0) cursor = next.start;
  }
  for (; cursor && out.size() < kBatch; cursor.Next()) {
    const StreamRecord record = cursor.record();
    if (!std::exchange(unfinished_, record.id())) {
      out.Append("id: ");
      out.Append(StreamIdText(record.id()).view());
      out.Append("\ndata: ");
    }
    if (!json_.Write(record, out, kBatch)) break;
    out.Append("\n\n");
    place_.id = record.id();
    unfinished_.reset();
    // A record that took several calls may have outlived those after it.
    if (place_.id < feed->losses().last_trimmed) break;
  }

  if (out.empty()) return {};
  if (!has_news && unfinished_.value_or(place_.id) <= synced_) return {.again_at = 0};
  synced_ = records.last_id();
  return {.await = Await::kSync, .again_at = 0};
}

}  // namespace keybell::http
