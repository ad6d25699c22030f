#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "base/bytes.h"

namespace keybell {

class Compactor;

// One cache line of a hash table: up to nine pointers, each with a one-byte tag from its hash.
// With more, the ninth pointer leads to an array that holds all but the first eight.
// All zeros is an empty bucket.
class alignas(64) Bucket {
 public:
  size_t size() const { return spilled() ? kKept + spill()[0] : count_; }

  void* item(size_t index) const {
    return InSpill(index) ? PointerIn(spill()[1 + index - kKept]) : pointer(index);
  }
  uint8_t tag(size_t index) const {
    return InSpill(index) ? spill()[1 + index - kKept] >> kTagShift : tags_[index];
  }

  // Offers each item that has this tag to `accept`, and returns the first that it takes. `index`
  // gets its place.
  template <typename Accept>
  [[gnu::always_inline]] void* Find(uint8_t tag, size_t& index, const Accept& accept) const {
    for (uint64_t matches = MatchKept(tag); matches != 0; matches &= matches - 1) {
      index = std::countr_zero(matches) / 8;
      if (index >= count_) return nullptr;
      if (void* candidate = pointer(index); accept(candidate)) return candidate;
    }
    index = kKept;
    if (tags_[kKept] == tag && count_ == kSlots && accept(pointer(kKept))) return pointer(kKept);
    if (!spilled()) return nullptr;
    const uint64_t* words = spill();
    for (size_t word = 1; word <= words[0]; ++word, ++index) {
      if (words[word] >> kTagShift == tag && accept(PointerIn(words[word]))) {
        return PointerIn(words[word]);
      }
    }
    return nullptr;
  }

  // Prefetches what Find would read next. Returns false if that was the spill and not yet an item.
  bool PrefetchMatch(uint8_t tag, bool spill_is_loaded) const {
    if (spilled() && !spill_is_loaded && MatchKept(tag) == 0) {
      Prefetch(spill());
      return false;
    }
    size_t index = 0;
    Find(tag, index, [](const void* candidate) {
      Prefetch(candidate);
      Prefetch(static_cast<const char*>(candidate) + kItemReach);
      return true;
    });
    return true;
  }

  void Append(uint8_t tag, void* item) {
    if (count_ < kSlots) [[likely]] {
      SetInline(count_++, tag, item);
    } else {
      AppendToSpill(tag, item);
    }
  }
  void Set(size_t index, uint8_t tag, void* item);
  // The last item takes the place of the removed one.
  void Remove(size_t index);
  void Clear();
  void MoveSpill(Compactor& compactor);

 private:
  static constexpr size_t kSlots = 9;
  static constexpr size_t kKept = 8;
  static constexpr uint8_t kSpilled = UINT8_MAX;
  static constexpr int kTagShift = 56;
  static constexpr uint64_t kPointerMask = (uint64_t{1} << 48) - 1;
  // Two lines, wherever the item starts: they hold a key with a short value.
  static constexpr size_t kItemReach = 64;

  static void* PointerIn(uint64_t word) {
    return reinterpret_cast<void*>(word & kPointerMask);  // NOLINT(performance-no-int-to-ptr)
  }

  bool spilled() const { return count_ == kSpilled; }
  bool InSpill(size_t index) const { return index >= kKept && spilled(); }
  void* pointer(size_t index) const {
    return PointerIn(Load<uint64_t>(reinterpret_cast<const char*>(this) + 6 * index));
  }
  // The number of items, then a word for each.
  uint64_t* spill() const { return static_cast<uint64_t*>(pointer(kKept)); }

  // Sets the top bit of each byte whose tag is equal.
  uint64_t MatchKept(uint8_t tag) const {
    constexpr uint64_t kLowBits = 0x7f7f7f7f7f7f7f7f;
    const uint64_t difference = Load<uint64_t>(tags_) ^ (uint64_t{0x0101010101010101} * tag);
    return ~(((difference & kLowBits) + kLowBits) | difference | kLowBits);
  }

  void SetInline(size_t index, uint8_t tag, void* item) {
    tags_[index] = tag;
    std::memcpy(pointers_[index], static_cast<const void*>(&item), sizeof(pointers_[index]));
  }
  void AppendToSpill(uint8_t tag, void* item);

  char pointers_[kSlots][6];  // user-space addresses have 48 bits
  uint8_t tags_[kSlots];
  uint8_t count_;
};

static_assert(sizeof(Bucket) == 64);

}  // namespace keybell
