#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string_view>

#include "base/bytes.h"
#include "feeds/catalog.h"

namespace keybell {

class Recorder;

// Makes, changes and removes feeds on a primary, in a command or between commands. What it changes
// joins the journal's present unit, and a running command is not logged for it.
class FeedEditor {
 public:
  static constexpr size_t kMaxNameSize = kKiB;

  FeedEditor(FeedCommons& commons, FeedCatalog& catalog, Recorder& recorder)
      : commons_(commons), catalog_(catalog), recorder_(recorder) {}

  // The name must be no feed's. If it is a stream of records, that is adopted.
  Result<Feed*> Add(int db, std::string_view name, FeedDefinition definition);
  // The same for a stream that was a feed elsewhere a moment ago, and needs no check of its
  // records.
  Feed& Resume(int db, std::string_view name, FeedDefinition definition, Feed::Losses losses);
  // These three do nothing if it is so already. Groups start at the start of the feed.
  void Redefine(Feed& feed, FeedDefinition definition);
  void AddGroups(Feed& feed, std::span<const std::string_view> groups);
  void SetPartition(Feed& feed, Partition partition);
  // Removes it with its stream.
  void Drop(Feed& feed);
  // Leaves a plain stream.
  void Disown(Feed& feed);

 private:
  void Log(const Feed& feed, std::initializer_list<std::string_view> effect);
  Feed& Introduce(Feed& feed);
  void Commit(const Feed& feed, Event event);

  FeedCommons& commons_;
  FeedCatalog& catalog_;
  Recorder& recorder_;
};

}  // namespace keybell
