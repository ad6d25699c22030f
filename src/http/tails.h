#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "base/glob.h"
#include "http/backend.h"
#include "http/event_stream.h"
#include "http/feed_place.h"
#include "keyspace/change.h"

namespace keybell::http {

// The console's live views: samples of the events whose key, or channel, matches a pattern. It
// listens to the keyspace only while somebody watches, and must outlive its streams.
class Tails final : private KeyspaceObserver {
 public:
  // Each looks at every event.
  static constexpr size_t kMaxOpen = 16;

  explicit Tails(const Backend& backend) : backend_(backend) {}

  bool full() const { return of_keys_.size() + of_feeds_ >= kMaxOpen; }
  // Of all databases, or else of the first.
  std::unique_ptr<EventStream> OfKeys(Glob pattern, bool all_databases);
  std::unique_ptr<EventStream> OfFeed(FeedPlace place, Glob pattern);

 private:
  class KeyTail;
  class FeedTail;

  void Listen();
  void AfterChange(const Change& change) override;
  void AfterFlush(const Database& db) override;

  const Backend& backend_;
  std::vector<KeyTail*> of_keys_;
  size_t of_feeds_ = 0;
};

}  // namespace keybell::http
