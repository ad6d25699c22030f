#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/check.h"
#include "base/clock.h"
#include "base/compactor.h"

namespace keybell {

// Orders items by deadline. Each item in it is told its place, by `set_place(uint32_t)`, whenever
// that changes.
template <typename Item>
class DeadlineHeap {
 public:
  // Never the place of an item.
  static constexpr uint32_t kNoPlace = UINT32_MAX;

  bool empty() const { return nodes_.empty(); }
  size_t size() const { return nodes_.size(); }
  size_t memory() const { return nodes_.capacity() * sizeof(Node); }

  int64_t earliest() const { return empty() ? kNever : nodes_.front().deadline; }
  Item* earliest_item() const { return nodes_.front().item; }
  int64_t deadline_at(uint32_t place) const { return nodes_[place].deadline; }

  // Of the items at `place` and below it.
  size_t CountDue(int64_t through, size_t place = 0) const {
    if (place >= nodes_.size() || nodes_[place].deadline > through) return 0;
    size_t due = 1;
    for (size_t i = 1; i <= kChildren; ++i) due += CountDue(through, place * kChildren + i);
    return due;
  }
  bool AllDue(int64_t through) const {
    if (none_after_ <= through) return true;
    // The late ones gather at the end.
    const auto is_due = [through](const Node& node) { return node.deadline <= through; };
    if (!std::all_of(nodes_.rbegin(), nodes_.rend(), is_due)) return false;
    none_after_ = through;
    return true;
  }

  void Insert(Item* item, int64_t deadline) {
    KB_CHECK(nodes_.size() < kNoPlace);
    nodes_.emplace_back();
    Update(nodes_.size() - 1, item, deadline);
  }
  // Gives a place a new deadline, and its item a new address.
  void Update(uint32_t place, Item* item, int64_t deadline) {
    none_after_ = kNever;
    Settle(place, {deadline, item});
  }
  void Remove(uint32_t place) {
    const Node last = nodes_.back();
    nodes_.pop_back();
    if (place < nodes_.size()) Settle(place, last);
    if (nodes_.size() <= nodes_.capacity() / 4) nodes_.shrink_to_fit();
  }
  void Compact(Compactor& compactor) {
    if (compactor.ShouldMove(nodes_.data())) nodes_ = std::vector<Node>(nodes_);
  }

 private:
  // Half as deep as a binary heap, so that half as many items are told of a move.
  static constexpr size_t kChildren = 4;

  struct Node {
    int64_t deadline;
    Item* item;
  };

  void Put(size_t place, const Node& node) {
    nodes_[place] = node;
    node.item->set_place(place);
  }

  // Fills the hole at `place` with `node`, after moving the hole to where that belongs.
  void Settle(size_t place, const Node node) {
    while (place > 0) {
      const size_t parent = (place - 1) / kChildren;
      if (nodes_[parent].deadline <= node.deadline) break;
      Put(place, nodes_[parent]);
      place = parent;
    }
    for (size_t first = 0; (first = place * kChildren + 1) < nodes_.size();) {
      size_t child = first;
      for (size_t i = first + 1; i < std::min(first + kChildren, nodes_.size()); ++i) {
        if (nodes_[i].deadline < nodes_[child].deadline) child = i;
      }
      if (nodes_[child].deadline >= node.deadline) break;
      Put(place, nodes_[child]);
      place = child;
    }
    Put(place, node);
  }

  std::vector<Node> nodes_;
  mutable int64_t none_after_ = kNever;  // as AllDue has found
};

}  // namespace keybell
