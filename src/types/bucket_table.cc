#include "types/bucket_table.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/allocator.h"
#include "base/check.h"
#include "base/compactor.h"
#include "base/hash.h"
#include "base/memory.h"

namespace keybell {
namespace {

// Average items per bucket.
constexpr size_t kGrowAbove = 8;
constexpr size_t kGrowAtAnyPriceAbove = 16;
constexpr size_t kShrinkBelow = 2;

// Giving back the pages of a whole large array would keep clients waiting.
constexpr size_t kReleasedAtOnce = kMiB / sizeof(Bucket);

constexpr uint64_t kEndPosition = uint64_t{1} << 32;

// Stands in for the array of an empty table, so that lookups need no test for one.
Bucket no_bucket;

uint64_t NextSalt() {
  static std::atomic<uint64_t> tables = 0;
  const uint64_t number = ++tables;
  return HashBytes({reinterpret_cast<const char*>(&number), sizeof(number)}) | 1;
}

}  // namespace

BucketTable::Array BucketTable::NoArray() { return {&no_bucket, kPositionBits}; }

BucketTable::Array BucketTable::MakeArray(int shift) {
  KB_CHECK(shift >= 0);
  Array array{nullptr, shift};
  array.buckets = static_cast<Bucket*>(AllocateZeroedLines(array.count() * sizeof(Bucket)));
  return array;
}

size_t BucketTable::memory() const {
  if (current_.buckets == &no_bucket) return 0;
  return (current_.count() + (resizing() ? next_.count() : 0)) * sizeof(Bucket);
}

void BucketTable::Reserve(size_t count) {
  KB_CHECK(size_ == 0);
  Clear();
  const size_t buckets = std::bit_ceil((count + kGrowAbove - 1) / kGrowAbove);
  current_ = MakeArray(kPositionBits - std::countr_zero(buckets));
  salt_ = NextSalt();
}

void BucketTable::Clear() {
  if (current_.buckets == &no_bucket) return;
  for (uint64_t at = 0; size_ > 0; at += uint64_t{1} << ArrayAt(at).shift) {
    Bucket& bucket = BucketAt(at);
    size_ -= bucket.size();
    bucket.Clear();
  }
  Free(current_.buckets);
  Free(next_.buckets);
  current_ = NoArray();
  next_ = {nullptr, 0};
  moved_ = 0;
}

inline void BucketTable::Append(Array& array, uint64_t position, uint8_t tag, void* item) {
  Bucket& bucket = array.buckets[position >> array.shift];
  bucket.Append(tag, item);
  array.deepest = std::max<uint32_t>(array.deepest, bucket.size());
}

void BucketTable::Insert(uint64_t hash, void* item, size_t spare_memory) {
  if (current_.buckets == &no_bucket) Reserve(1);
  const uint64_t position = PositionOf(hash);
  Append(position < moved_ ? next_ : current_, position, TagOf(hash), item);
  ++size_;
  if (resizing()) {
    ContinueResize();
  } else if (size_ > kGrowAbove * current_.count() &&
             (2 * memory() <= spare_memory || size_ > kGrowAtAnyPriceAbove * current_.count())) {
    next_ = MakeArray(current_.shift - 1);
  }
}

inline size_t BucketTable::IndexOf(uint64_t hash, const void* item) const {
  size_t index = 0;
  const auto is_item = [item](const void* candidate) { return candidate == item; };
  KB_CHECK(BucketOf(hash).Find(TagOf(hash), index, is_item) != nullptr);
  return index;
}

bool BucketTable::Holds(uint64_t hash, const void* item) const {
  size_t index = 0;
  const auto is_item = [item](const void* candidate) { return candidate == item; };
  return BucketOf(hash).Find(TagOf(hash), index, is_item) != nullptr;
}

void BucketTable::Erase(uint64_t hash, const void* item) {
  BucketOf(hash).Remove(IndexOf(hash, item));
  --size_;
  if (resizing()) {
    ContinueResize();
  } else if (size_ < kShrinkBelow * current_.count() && current_.count() > 1) {
    next_ = MakeArray(current_.shift + 1);
  }
}

void BucketTable::Replace(uint64_t hash, const void* item, void* replacement) {
  BucketOf(hash).Set(IndexOf(hash, item), TagOf(hash), replacement);
}

void BucketTable::ContinueResize() {
  Bucket* bucket = &current_.buckets[moved_ >> current_.shift];
  if (next_.shift < current_.shift) {
    Split(*bucket);
  } else {
    Merge(bucket[0]);
    Merge(bucket[1]);
  }
  if (moved_ < kEndPosition) {
    const size_t swept = moved_ >> current_.shift;
    if (swept % kReleasedAtOnce != 0) return;
    return ReleasePagesWithin(current_.buckets + swept - kReleasedAtOnce,
                              kReleasedAtOnce * sizeof(Bucket));
  }
  Free(current_.buckets);
  current_ = std::exchange(next_, {nullptr, 0});
  moved_ = 0;
}

void BucketTable::Split(Bucket& bucket) {
  for (size_t i = 0, size = bucket.size(); i < size; ++i) {
    void* item = bucket.item(i);
    Append(next_, PositionOf(hash_of_(item)), bucket.tag(i), item);
  }
  bucket.Clear();
  moved_ += uint64_t{1} << current_.shift;
  if (moved_ == kEndPosition) return;
  // The next step will hash these items' keys.
  const Bucket& following = (&bucket)[1];
  for (size_t i = 0, size = following.size(); i < size; ++i) Prefetch(following.item(i));
}

void BucketTable::Merge(Bucket& bucket) {
  for (size_t i = 0, size = bucket.size(); i < size; ++i) {
    Append(next_, moved_, bucket.tag(i), bucket.item(i));
  }
  bucket.Clear();
  moved_ += uint64_t{1} << current_.shift;
}

// Returns the cursor of the next bucket.
inline uint64_t BucketTable::PrefetchAfter(uint64_t cursor) const {
  const uint64_t width = uint64_t{1} << ArrayAt(cursor).shift;
  const uint64_t end = ((cursor | (width - 1)) + 1) % kEndPosition;
  if (end != 0) {
    const Bucket& following = BucketAt(end);
    for (size_t i = 0, size = following.size(); i < size; ++i) Prefetch(following.item(i));
  }
  return end;
}

uint64_t BucketTable::Scan(uint64_t cursor, FunctionRef<void(void*)> visit) const {
  if (cursor >= kEndPosition) return 0;
  const uint64_t start = cursor >> ArrayAt(cursor).shift << ArrayAt(cursor).shift;
  const uint64_t end = PrefetchAfter(cursor);
  const Bucket& bucket = BucketAt(cursor);
  for (size_t i = 0, size = bucket.size(); i < size; ++i) {
    void* item = bucket.item(i);
    // After a shrink the cursor can lie inside a bucket, part of which has been visited.
    if (cursor == start || PositionOf(hash_of_(item)) >= cursor) visit(item);
  }
  return end;
}

uint64_t BucketTable::Compact(Compactor& compactor, uint64_t cursor,
                              FunctionRef<void*(void*)> move) {
  if (cursor >= kEndPosition || current_.buckets == &no_bucket) return 0;
  for (Array* array : {&current_, &next_}) {
    if (cursor != 0 || !compactor.ShouldMove(array->buckets)) continue;
    Bucket* old = std::exchange(array->buckets, MakeArray(array->shift).buckets);
    std::copy_n(old, array->count(), array->buckets);
    Free(old);
  }
  const uint64_t end = PrefetchAfter(cursor);
  Bucket& bucket = BucketAt(cursor);
  bucket.MoveSpill(compactor);
  for (size_t i = 0, size = bucket.size(); i < size; ++i) {
    void* item = bucket.item(i);
    if (void* moved = move(item); moved != item) bucket.Set(i, bucket.tag(i), moved);
  }
  return end;
}

void* BucketTable::Sample(Random& random) const {
  if (size_ == 0) return nullptr;
  const size_t in_next = moved_ >> next_.shift;
  const size_t first_in_current = moved_ >> current_.shift;
  const size_t buckets = in_next + current_.count() - first_in_current;
  const size_t deepest = std::max(current_.deepest, next_.deepest);
  // Every place that could hold an item is equally likely, so every item is.
  while (true) {
    const size_t pick = random.Below(buckets);
    const Bucket& bucket =
        pick < in_next ? next_.buckets[pick] : current_.buckets[pick - in_next + first_in_current];
    if (const size_t index = random.Below(deepest); index < bucket.size())
      return bucket.item(index);
  }
}

}  // namespace keybell
