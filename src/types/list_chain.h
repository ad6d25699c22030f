#pragma once

#include <boost/circular_buffer.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "base/shared_block.h"
#include "types/list_block.h"
#include "types/value.h"

namespace keybell {

// A long list: a ring of blocks, none of them empty. Each block knows the number of its first
// element, so finding an index is a binary search. The numbers start anywhere, and so a push or a
// pop changes those of no other block.
class ListChain final : public Object {
 public:
  // An element, by its block and its index there.
  struct Place {
    size_t block;
    size_t index;
  };

  explicit ListChain(ListRun first);

  size_t size() const { return count_; }
  // Of all runs together.
  size_t bytes() const { return bytes_; }
  size_t block_count() const { return links_.size(); }
  ListRun run(size_t block) const { return links_[block].block.run(); }
  ListRun run(End end) const {
    return (end == End::kFront ? links_.front() : links_.back()).block.run();
  }
  Place Locate(size_t index) const;

  // See List.
  void Push(End end, std::string_view element);
  void Append(std::span<const std::string_view> elements);
  void Pop(End end, size_t count);
  SharedBlock PopLarge(End end);
  void Insert(size_t index, std::string_view element) { Write(index, element, false); }
  void Replace(size_t index, std::string_view element) { Write(index, element, true); }
  size_t Remove(std::string_view element, End from, size_t limit);

  std::unique_ptr<Object> Clone() const override;
  size_t memory() const override {
    return sizeof(*this) + links_.capacity() * sizeof(Link) + capacity_;
  }
  std::string_view encoding() const override { return "quicklist"; }
  bool vacant() const override { return count_ == 0; }
  bool Prefetch(std::string_view element, int step, uint64_t& memo) const override;
  bool Compact(Compactor& compactor, CompactionCursor& cursor) override;
  bool relocatable() const override { return true; }

 private:
  struct Link {
    ListBlock block;
    int64_t first;
  };

  Link& LinkAt(End end) { return end == End::kFront ? links_.front() : links_.back(); }
  // Adds a block to the totals, or takes it off.
  void Tally(const ListBlock& block, int sign);
  // Runs `change`, and keeps the totals right.
  template <typename Change>
  void Edit(ListBlock& block, const Change& change);
  void Add(size_t position, ListBlock block, int64_t first);
  void Erase(size_t from, size_t to);

  void PushBlock(End end, std::string_view element);
  void Write(size_t index, std::string_view element, bool replace);
  void Mend(size_t from, size_t to);
  void Renumber(size_t from, size_t to);

  boost::circular_buffer<Link> links_;
  size_t count_ = 0;
  size_t bytes_ = 0;
  size_t capacity_ = 0;
};

}  // namespace keybell
