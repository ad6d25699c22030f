#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/random.h"
#include "types/bucket_table.h"

namespace keybell {

// Finds items by their `key()`. It holds pointers and owns no item. Every `hash` is HashBytes of
// the key, which callers pass so that one computation serves a lookup and the change after it.
template <typename Item>
class HashTable {
 public:
  size_t size() const { return table_.size(); }
  bool empty() const { return size() == 0; }
  size_t memory() const { return table_.memory(); }

  [[gnu::always_inline]] Item* Find(std::string_view key, uint64_t hash) const {
    size_t index = 0;
    return static_cast<Item*>(table_.BucketOf(hash).Find(
        BucketTable::TagOf(hash), index,
        [key](const void* item) { return SameBytes(static_cast<const Item*>(item)->key(), key); }));
  }
  Item* Find(std::string_view key) const { return Find(key, HashBytes(key)); }

  // The item's key must be absent. If growing would take more than `spare_memory`, the table puts
  // that off until it is twice as full.
  void Insert(uint64_t hash, Item* item, size_t spare_memory = SIZE_MAX) {
    table_.Insert(hash, item, spare_memory);
  }
  // Only the address is compared.
  bool Holds(uint64_t hash, const Item* item) const { return table_.Holds(hash, item); }
  // The item must be present. It is not read, so it may already have been freed.
  void Erase(uint64_t hash, const Item* item) { table_.Erase(hash, item); }
  void Replace(uint64_t hash, const Item* item, Item* moved) { table_.Replace(hash, item, moved); }
  void Clear() { table_.Clear(); }
  // Sizes an empty table for `count` items.
  void Reserve(size_t count) { table_.Reserve(count); }

  // Visits a few items and returns the next cursor; a scan starts and ends at 0. It visits each
  // item that is present throughout exactly once, whatever happens between calls. `visit` may
  // free or Replace the item that it is given, but not insert or erase.
  template <typename Visit>
  uint64_t Scan(uint64_t cursor, const Visit& visit) const {
    return table_.Scan(cursor, [&visit](void* item) { visit(static_cast<Item*>(item)); });
  }
  // It reads no item, so any may have been freed.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    uint64_t cursor = 0;
    do {
      cursor = Scan(cursor, visit);
    } while (cursor != 0);
  }

  // Like Scan, but shows the compactor the table's own blocks, and may meet an item twice. `move`
  // returns the address that the item then has.
  template <typename Move>
  uint64_t Compact(Compactor& compactor, uint64_t cursor, const Move& move) {
    return table_.Compact(compactor, cursor,
                          [&move](void* item) -> void* { return move(static_cast<Item*>(item)); });
  }

  // Each item is equally likely. Null if there is none.
  Item* Sample(Random& random) const { return static_cast<Item*>(table_.Sample(random)); }

  // The cache misses of a lookup, one `step` (0, 1, ...) at a time, so that those of many lookups
  // can overlap. Returns whether another step would help.
  bool Prefetch(uint64_t hash, int step) const {
    const Bucket& bucket = table_.BucketOf(hash);
    if (step > 0) return !bucket.PrefetchMatch(BucketTable::TagOf(hash), step > 1);
    keybell::Prefetch(&bucket);
    return true;
  }

  // Writes finish a resize by themselves; an owner with time to spare can finish it sooner.
  bool resizing() const { return table_.resizing(); }
  void ContinueResize() { table_.ContinueResize(); }

 private:
  BucketTable table_{
      [](const void* item) { return HashBytes(static_cast<const Item*>(item)->key()); }};
};

}  // namespace keybell
