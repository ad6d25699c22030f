#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "types/rank_tree.h"

// The nodes of RankTree. A leaf has only addresses, since a second copy of each score would add a
// fifth to the size of a set; its search overlaps its cache misses instead.
namespace keybell::rank_tree {

// A member's address, in the 48 bits that user-space addresses have.
class Link {
 public:
  Link() = default;
  explicit Link(const RankedMember* member) {
    std::memcpy(bytes_, static_cast<const void*>(&member), sizeof(bytes_));
  }

  bool operator==(const Link& other) const {
    return low() == other.low() && high() == other.high();
  }
  RankedMember* get() const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<RankedMember*>(uint64_t{high()} << 32 | low());
  }

 private:
  uint32_t low() const { return Load<uint32_t>(bytes_); }
  uint16_t high() const { return Load<uint16_t>(bytes_ + 4); }

  char bytes_[6];
};

// A subtree, as its parent knows it.
struct Branch {
  double score;  // of `first`
  const RankedMember* first;
  size_t count;
  void* node;
};

template <typename Slot, size_t kBytes>
struct Node {
  static constexpr size_t kCapacity = (kBytes - sizeof(size_t)) / sizeof(Slot);
  // Only the root has fewer slots.
  static constexpr size_t kMinimum = kCapacity * 2 / 5;

  size_t room() const { return kCapacity - size; }

  void Insert(size_t index, std::span<const Slot> added) {
    std::copy_backward(slots + index, slots + size, slots + size + added.size());
    std::copy(added.begin(), added.end(), slots + index);
    size += added.size();
  }
  void Remove(size_t index, size_t count) {
    std::copy(slots + index + count, slots + size, slots + index);
    size -= count;
  }
  // Moves slots to or from the next node, until this one has `kept`.
  void ShareWith(Node& next, size_t kept) {
    if (kept < size) {
      next.Insert(0, {slots + kept, size - kept});
      size = kept;
    } else {
      const size_t taken = kept - size;
      Insert(size, {next.slots, taken});
      next.Remove(0, taken);
    }
  }

  size_t size = 0;
  Slot slots[kCapacity];
};

struct Leaf : Node<Link, 512> {
  Leaf() {}  // NOLINT(modernize-use-equals-default): leaves the slots unset

  RankedMember* member(size_t index) const { return slots[index].get(); }
  Branch AsBranch() { return {member(0)->score(), member(0), size, this}; }

  void PrefetchSlots() const {
    for (size_t offset = 0; offset < sizeof(*this); offset += 64) {
      Prefetch(reinterpret_cast<const char*>(this) + offset);
    }
  }
  void PrefetchMembers(size_t first, size_t end, size_t step = 1) const {
    for (size_t i = first; i < end; i += step) Prefetch(member(i));
  }

  // Like CountBefore, but waits for memory once if the count is near `guess`, which is an index.
  template <typename Before>
  size_t CountBefore(const Before& before, size_t guess) const {
    constexpr size_t kReach = 6;
    const size_t first = guess - std::min(guess, kReach);
    const size_t end = std::min(size, guess + kReach + 1);
    PrefetchMembers(first, end);
    size_t count = guess;
    while (count < end && Passes(before, count)) ++count;
    if (count == guess) {
      while (count > first && !Passes(before, count - 1)) --count;
    }
    const bool beyond = (count == first && first > 0) || (count == end && end < size);
    return beyond ? CountBefore(before) : count;
  }

  // How many members satisfy `before`. It waits for memory twice, where halving would six times.
  template <typename Before>
  size_t CountBefore(const Before& before) const {
    constexpr size_t kStride = 9;
    PrefetchMembers(kStride - 1, size, kStride);
    size_t count = 0;
    while (count + kStride <= size && Passes(before, count + kStride - 1)) count += kStride;
    const size_t end = std::min(size, count + kStride - 1);
    PrefetchMembers(count, end);
    while (count < end && Passes(before, count)) ++count;
    return count;
  }

 private:
  template <typename Before>
  bool Passes(const Before& before, size_t index) const {
    return before(member(index)->score(), member(index));
  }
};

struct Inner : Node<Branch, 1024> {
  Inner() {}  // NOLINT(modernize-use-equals-default): leaves the slots unset

  size_t MembersBefore(size_t index) const {
    size_t count = 0;
    for (size_t i = 0; i < index; ++i) count += slots[i].count;
    return count;
  }
  Branch AsBranch() { return {slots[0].score, slots[0].first, MembersBefore(size), this}; }

  // The last branch whose first member satisfies `before`, or else the first branch.
  template <typename Before>
  size_t Choose(const Before& before) const {
    size_t index = 0;
    for (size_t width = size; width > 1; width -= width / 2) {
      const Branch& middle = slots[index + width / 2];
      index += width / 2 * static_cast<size_t>(before(middle.score, middle.first));
    }
    return index;
  }
};

// The way from the root to a place in a leaf, which can be the one past its last member.
struct Path {
  // Enough for more members than 48-bit addresses can tell apart.
  static constexpr size_t kMaxHeight = 12;

  struct Step {
    Branch& branch() const { return node->slots[index]; }

    Inner* node;
    size_t index;
  };

  Leaf* leaf;
  size_t index;
  Step steps[kMaxHeight];  // upward, from the leaf's parent
};

}  // namespace keybell::rank_tree
