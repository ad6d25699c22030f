#include "http/feed_place.h"

#include <utility>

#include "commands/streams/stream_arguments.h"
#include "engine/engine.h"
#include "feeds/catalog.h"

namespace keybell::http {

Result<FeedPlace> FeedPlace::Make(const Backend& backend, int db, std::string_view name,
                                  std::string_view after) {
  const auto id = after == "$" ? StreamId::Max() : ParseStreamId(after);
  if (!id) return Error("The place to go on from must be a stream ID, a Unix millisecond, 0 or $.");
  FeedPlace place(backend, db, name);
  place.id = *id;
  place.exact_ = after.find('-') != std::string_view::npos;
  // At once, or a reader could miss what it writes itself as soon as it has the response's head.
  if (const Feed* feed = backend.readable() ? place.Find() : nullptr) place.MakeExact(*feed);
  // What fell due while the server was down is recorded before the reader can look again.
  if (after == "$" && !place.exact_) {
    const int64_t now = backend.engine().clock().WallMicros() / kMicrosPerMilli;
    place.id = {static_cast<uint64_t>(now - 1), UINT64_MAX};
  }
  return place;
}

void FeedPlace::MakeExact(const Feed& feed) {
  origin_ = feed.origin;
  if (std::exchange(exact_, true)) return;
  // A time from before the last trim stays, and so meets its gap.
  if (id == StreamId() || id >= feed.losses().last_trimmed) id = feed.GapAfter(id).value_or(id);
}

const Feed* FeedPlace::Find() const {
  const Feed* feed = backend_.feeds().Find(db_, name_);
  // After a full sync it is the same feed, or the reader's place shows otherwise.
  const bool is_another = feed != nullptr && origin_ && origin_->era == feed->origin.era &&
                          origin_->serial != feed->origin.serial;
  return is_another ? nullptr : feed;
}

const Feed* FeedPlace::Settle(Buffer& out) {
  const Feed* feed = Find();
  if (feed == nullptr) {
    AppendEnd(out, "dropped");
    return nullptr;
  }
  MakeExact(*feed);
  if (!std::exchange(started_, true)) {
    // Its ID lets a reader that is cut off before its first record come back to this place.
    const StreamIdText text(id);
    AppendEvent(out, "start", fmt::format(R"({{"after":"{}"}})", text.view()), text.view());
  }
  if (const auto next = feed->GapAfter(id)) {
    const StreamIdText from(std::exchange(id, *next));
    const StreamIdText to(id);
    AppendEvent(out, "gap", fmt::format(R"({{"from":"{}","to":"{}"}})", from.view(), to.view()),
                to.view());
  }
  return feed;
}

}  // namespace keybell::http
