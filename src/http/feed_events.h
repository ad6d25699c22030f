#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "http/event_stream.h"
#include "http/feed_place.h"
#include "http/record_json.h"

namespace keybell::http {

// Every record of a feed. It keeps only a place, and reads on as fast as its reader does.
class FeedEvents final : public EventStream {
 public:
  explicit FeedEvents(FeedPlace place) : place_(std::move(place)) {}

  Step Next(Buffer& out, int64_t now) override;
  bool in_event() const override { return unfinished_.has_value(); }

 private:
  bool CanFinishRecord() const;

  FeedPlace place_;
  RecordJson json_;
  std::optional<StreamId> unfinished_;
  // The feed's end when it last awaited a sync. Records up to there need no other.
  StreamId synced_;
};

}  // namespace keybell::http
