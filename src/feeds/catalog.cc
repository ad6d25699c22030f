#include "feeds/catalog.h"

#include <algorithm>
#include <unordered_map>

#include "base/check.h"
#include "base/hash.h"

namespace keybell {
namespace {

bool RecordsMisses(const Feed& feed) { return feed.definition().Records(Event::kKeymiss); }

}  // namespace

struct FeedCatalog::Shelf {
  // Most keys are told from all feeds' names by this alone.
  static constexpr size_t kFilterSize = 4096;
  std::vector<uint16_t> names_by_hash = std::vector<uint16_t>(kFilterSize);
  std::unordered_multimap<uint64_t, Feed*> by_hash;
  PatternIndex<Feed> keys;
};

FeedCatalog::FeedCatalog(FeedCommons& commons) : commons_(commons) {}

FeedCatalog::~FeedCatalog() = default;

Feed& FeedCatalog::Define(int db, std::string_view name, FeedDefinition definition) {
  if (std::ssize(shelves_) <= db) shelves_.resize(db + 1);
  if (!shelves_[db]) shelves_[db] = std::make_unique<Shelf>();
  Shelf& shelf = *shelves_[db];
  const auto before = presence();
  Feed* feed = Find(db, name);
  if (feed != nullptr) {
    Unindex(*feed);
    if (RecordsMisses(*feed)) --recording_misses_;
  } else {
    auto added = std::make_unique<Feed>(commons_, db, name);
    feed = added.get();
    feed->origin = {last_origin_.era, ++last_origin_.serial};
    feeds_.emplace(Name{db, feed->name()}, std::move(added));
    shelf.by_hash.emplace(HashBytes(name), feed);
    ++shelf.names_by_hash[HashBytes(name) % Shelf::kFilterSize];
  }
  feed->Define(std::move(definition));
  Index(*feed);
  if (RecordsMisses(*feed)) ++recording_misses_;
  if (presence() != before) first_or_last_();
  defined_(*feed);
  return *feed;
}

void FeedCatalog::SetPartition(Feed& feed, Partition partition) {
  const bool reindexes = feed.sealed() != (partition.sealed_at != 0);
  if (reindexes) Unindex(feed);
  feed.SetPartition(std::move(partition));
  if (reindexes) Index(feed);
}

void FeedCatalog::Index(Feed& feed) {
  if (feed.sealed()) return;
  PatternIndex<Feed>& keys = shelves_[feed.db()]->keys;
  for (const auto& text : feed.definition().matches) KB_CHECK(keys.Insert(text, &feed).ok());
  for (const auto& text : feed.definition().channels) KB_CHECK(channels_.Insert(text, &feed).ok());
}

void FeedCatalog::Unindex(Feed& feed) {
  if (feed.sealed()) return;
  for (const auto& text : feed.definition().matches) shelves_[feed.db()]->keys.Erase(text, &feed);
  for (const auto& text : feed.definition().channels) channels_.Erase(text, &feed);
}

void FeedCatalog::Remove(Feed& feed) {
  const auto before = presence();
  Unindex(feed);
  if (RecordsMisses(feed)) --recording_misses_;
  Shelf& shelf = *shelves_[feed.db()];
  const uint64_t hash = HashBytes(feed.name());
  auto place = shelf.by_hash.find(hash);
  while (place->second != &feed) ++place;
  shelf.by_hash.erase(place);
  --shelf.names_by_hash[hash % Shelf::kFilterSize];
  feeds_.erase(feeds_.find({feed.db(), feed.name()}));
  if (presence() != before) first_or_last_();
}

void FeedCatalog::Clear() {
  ++last_origin_.era;
  while (!feeds_.empty()) Remove(*feeds_.begin()->second);
}

FeedCatalog::Found FeedCatalog::In(int db) const {
  Found found;
  for (auto at = feeds_.lower_bound({db, {}}); at != feeds_.end() && at->first.first == db; ++at) {
    found.push_back(at->second.get());
  }
  return found;
}

Feed* FeedCatalog::Find(int db, std::string_view name, uint64_t hash) const {
  if (db >= std::ssize(shelves_) || !shelves_[db]) return nullptr;
  const Shelf& shelf = *shelves_[db];
  if (shelf.names_by_hash[hash % Shelf::kFilterSize] == 0) return nullptr;
  for (auto [at, end] = shelf.by_hash.equal_range(hash); at != end; ++at) {
    if (at->second->name() == name) return at->second;
  }
  return nullptr;
}

Feed* FeedCatalog::Find(int db, std::string_view name) const {
  return Find(db, name, HashBytes(name));
}

void FeedCatalog::Search(PatternIndex<Feed>& index, std::string_view subject, Found& found) {
  ++searches_;
  index.ForEachMatch(subject, [&](Feed& feed) {
    if (std::exchange(feed.last_search, searches_) != searches_) found.push_back(&feed);
  });
}

void FeedCatalog::SearchForEmpty(std::vector<std::string> FeedDefinition::* patterns,
                                 Found& found) const {
  const auto is_all_stars = [](std::string_view text) {
    return text.find_first_not_of('*') == std::string_view::npos;
  };
  for (const auto& [name, feed] : feeds_) {
    if (feed->sealed()) continue;
    if (std::ranges::any_of(feed->definition().*patterns, is_all_stars)) {
      found.push_back(feed.get());
    }
  }
}

void FeedCatalog::FindCovering(int db, std::string_view key, Found& found) {
  found.clear();
  if (db >= std::ssize(shelves_) || !shelves_[db]) return;
  if (key.empty()) {
    SearchForEmpty(&FeedDefinition::matches, found);
  } else {
    Search(shelves_[db]->keys, key, found);
  }
  std::erase_if(found, [&](const Feed* feed) { return feed->db() != db || feed->Excludes(key); });
}

void FeedCatalog::FindRecording(std::string_view channel, Found& found) {
  found.clear();
  if (channel.empty()) return SearchForEmpty(&FeedDefinition::channels, found);
  Search(channels_, channel, found);
}

}  // namespace keybell
