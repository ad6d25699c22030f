#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "events/pattern_index.h"
#include "feeds/feed.h"

namespace keybell {

// All feeds: by name, and by the keys and channels that they cover.
class FeedCatalog {
 public:
  static constexpr size_t kMaxFeeds = 10000;
  using Name = std::pair<int, std::string_view>;  // with the database
  using Found = std::vector<Feed*>;

  explicit FeedCatalog(FeedCommons& commons);
  ~FeedCatalog();

  // `defined` is called when a feed has come, or has a new definition.
  void OnDefine(std::function<void(const Feed&)> defined) { defined_ = std::move(defined); }
  // `changed` is called when the first feed has come or the last has gone, and likewise for the
  // feeds that record misses.
  void OnFirstOrLast(std::function<void()> changed) { first_or_last_ = std::move(changed); }

  // Adds the feed, or gives it this definition. Its stream must exist before it is used.
  Feed& Define(int db, std::string_view name, FeedDefinition definition);
  // A sealed one covers nothing.
  void SetPartition(Feed& feed, Partition partition);
  void Remove(Feed& feed);
  void Clear();

  const std::map<Name, std::unique_ptr<Feed>>& all() const { return feeds_; }
  Found In(int db) const;
  // `hash` is that of the name.
  Feed* Find(int db, std::string_view name, uint64_t hash) const;
  Feed* Find(int db, std::string_view name) const;
  // These replace `found`. Their cost follows the matches, not the number of feeds. A feed's own
  // key can match, but is never recorded.
  void FindCovering(int db, std::string_view key, Found& found);
  void FindRecording(std::string_view channel, Found& found);

 private:
  struct Shelf;

  // Whether there is any feed, and any that records misses.
  std::pair<bool, bool> presence() const { return {!feeds_.empty(), recording_misses_ > 0}; }
  void Index(Feed& feed);
  void Unindex(Feed& feed);
  void Search(PatternIndex<Feed>& index, std::string_view subject, Found& found);
  // The index leaves out the empty name, which "*" matches here.
  void SearchForEmpty(std::vector<std::string> FeedDefinition::* patterns, Found& found) const;

  FeedCommons& commons_;
  std::function<void(const Feed&)> defined_;
  std::function<void()> first_or_last_;
  std::map<Name, std::unique_ptr<Feed>> feeds_;
  std::vector<std::unique_ptr<Shelf>> shelves_;  // by database; null until it has had a feed
  PatternIndex<Feed> channels_;
  int recording_misses_ = 0;
  uint64_t searches_ = 0;
  Feed::Origin last_origin_;
};

}  // namespace keybell
