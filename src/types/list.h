#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/shared_block.h"
#include "types/list_run.h"
#include "types/value.h"

namespace keybell {

class ListChain;

// Strings in a row. A short list is packed, as a count in one byte and a ListRun; a long one is a
// ListChain. Indexes start at 0 and must exist. An element that is passed in must not be a view of
// this list; views last until it changes.
class List {
 public:
  static constexpr Type kType = Type::kList;
  static constexpr size_t kMaxPackedSize = kKiB;
  static constexpr size_t kMaxPackedCount = UINT8_MAX;

  // Gives elements one by one, moving away from one end. The caller counts them.
  class Reader {
   public:
    std::string_view Next() {
      if (run_.count == 0) [[unlikely]] {
        EnterNextBlock();
      }
      return run_.Take(from_);
    }

   private:
    friend class List;

    Reader(ListRun run, End from, const ListChain* chain, size_t block)
        : run_(run), chain_(chain), block_(block), from_(from) {}
    static ListRun RunOf(const ListChain& chain, size_t block);
    void EnterNextBlock() { run_ = RunOf(*chain_, from_ == End::kFront ? ++block_ : --block_); }

    ListRun run_;
    const ListChain* chain_;
    size_t block_;
    End from_;
  };

  List() = default;
  explicit List(Value value) : value_(value) {}
  const Value& value() const { return value_; }

  size_t size() const;
  std::string_view Peek(End end) const;
  std::string_view At(size_t index) const { return Read(End::kFront, index).Next(); }
  // Starts `skipped` elements from that end.
  Reader Read(End from, size_t skipped = 0) const;

  void Push(End end, std::string_view element);
  // Pushes each at the back.
  void Append(std::span<const std::string_view> elements);
  void Pop(End end, size_t count = 1);
  // Pops an element of at least SharedBlock::kSmallest bytes. Its view lasts while the block does.
  SharedBlock PopLarge(End end);
  // Removes all but `count` elements from `first` on.
  void Keep(size_t first, size_t count);
  // Before the element at `index`, which may also be size().
  void Insert(size_t index, std::string_view element);
  void Replace(size_t index, std::string_view element);
  // Removes the `limit` matches that are nearest to one end, and returns how many there were.
  size_t Remove(std::string_view element, End from, size_t limit);

 private:
  ListChain& chain() const;
  ListRun packed() const;
  bool PutPacked(size_t offset, size_t removed, std::string_view element);
  void NarrowPackedTo(ListRun part);
  void PackIfShort();
  void Drop(End end, size_t count);
  void LogAddition(std::string_view element) const;
  void LogRemoval(End from, size_t skipped, size_t count) const;

  Value value_;
};

}  // namespace keybell
