#pragma once

#include <cstddef>
#include <cstdint>

#include "base/function_ref.h"
#include "base/random.h"
#include "types/bucket.h"

namespace keybell {

// The untyped part of HashTable: it files pointers by their hashes, and owns none of them.
//
// A hash gives a 32-bit position, and a bucket holds a range of positions. Resizing and scanning
// both sweep the positions upward, so an item is always in exactly one bucket and a scan's cursor
// means the same at every size. Each insert or erase takes a resize one step further.
class BucketTable {
 public:
  using HashOfItem = uint64_t (*)(const void* item);

  explicit BucketTable(HashOfItem hash_of) : hash_of_(hash_of) {}
  BucketTable(const BucketTable&) = delete;
  BucketTable& operator=(const BucketTable&) = delete;
  ~BucketTable() { Clear(); }

  size_t size() const { return size_; }
  // Of the buckets, without the few spills.
  size_t memory() const;

  static uint8_t TagOf(uint64_t hash) { return static_cast<uint8_t>(hash); }
  Bucket& BucketOf(uint64_t hash) const { return BucketAt(PositionOf(hash)); }

  void Insert(uint64_t hash, void* item, size_t spare_memory);
  // These three compare addresses only, so `item` may already have been freed.
  bool Holds(uint64_t hash, const void* item) const;
  void Erase(uint64_t hash, const void* item);
  void Replace(uint64_t hash, const void* item, void* replacement);
  void Clear();
  // Sizes an empty table for `count` items.
  void Reserve(size_t count);

  uint64_t Scan(uint64_t cursor, FunctionRef<void(void*)> visit) const;
  uint64_t Compact(Compactor& compactor, uint64_t cursor, FunctionRef<void*(void*)> move);
  void* Sample(Random& random) const;

  bool resizing() const { return next_.buckets != nullptr; }
  void ContinueResize();

 private:
  static constexpr int kPositionBits = 32;

  struct Array {
    size_t count() const { return size_t{1} << (kPositionBits - shift); }

    Bucket* buckets;
    int shift;             // from a position to its bucket
    uint32_t deepest = 0;  // the most items that any bucket has held
  };

  static Array NoArray();
  static Array MakeArray(int shift);

  uint64_t PositionOf(uint64_t hash) const { return (hash * salt_) >> kPositionBits; }
  const Array& ArrayAt(uint64_t position) const { return position < moved_ ? next_ : current_; }
  Bucket& BucketAt(uint64_t position) const {
    const Array& array = ArrayAt(position);
    return array.buckets[position >> array.shift];
  }
  uint64_t PrefetchAfter(uint64_t cursor) const;
  size_t IndexOf(uint64_t hash, const void* item) const;
  void Append(Array& array, uint64_t position, uint8_t tag, void* item);
  void Split(Bucket& bucket);
  void Merge(Bucket& bucket);

  Array current_ = NoArray();
  Array next_{nullptr, 0};
  uint64_t moved_ = 0;  // positions below this are in next_
  // Orders each table differently, or copying one into another would fill bucket after bucket.
  uint64_t salt_ = 1;
  size_t size_ = 0;
  HashOfItem hash_of_;
};

}  // namespace keybell
