#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "feeds/feed.h"
#include "http/backend.h"
#include "types/stream_id.h"

namespace keybell::http {

// Where a reader is in a feed. It tells the reader of all that is no record: where it starts, gaps,
// and the end.
class FeedPlace {
 public:
  // `after` is "$", an ID, or a time such as "0".
  static Result<FeedPlace> Make(const Backend& backend, int db, std::string_view name,
                                std::string_view after);

  const Backend& backend() const { return backend_; }
  // Only while the backend is readable. Null if there is no such feed, or another has taken its
  // name.
  const Feed* Find() const;
  // The same, but it first moves to a place that the feed can go on from.
  const Feed* Settle(Buffer& out);

  StreamId id;  // of the last record that was read

 private:
  FeedPlace(const Backend& backend, int db, std::string_view name)
      : backend_(backend), db_(db), name_(name) {}

  void MakeExact(const Feed& feed);

  const Backend& backend_;
  int db_;
  std::string name_;
  std::optional<Feed::Origin> origin_;
  bool started_ = false;
  bool exact_ = false;  // `id` is said to be a record's
};

}  // namespace keybell::http
