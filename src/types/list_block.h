#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "base/compactor.h"
#include "base/memory.h"
#include "types/list_run.h"

namespace keybell {

// A run in an allocation of its own, with spare room before and after it. Only an element that is
// alone in its block may exceed kMaxSize.
class ListBlock {
 public:
  // The allocator makes blocks of this size many at a time, and those of 4 kB one by one.
  static constexpr size_t kMaxSize = 3584;
  // Bounds the walk to an element.
  static constexpr size_t kMaxCount = 256;

  // A copy of the run, which must not be empty.
  explicit ListBlock(ListRun run);
  // One element, with at least `room` spare bytes at one end.
  explicit ListBlock(std::string_view element, End room_at = End::kBack, size_t room = 0);

  ListRun run() const { return {begin(), begin() + size_, count_}; }
  size_t count() const { return count_; }
  size_t size() const { return size_; }
  size_t capacity() const { return front_room_ + size_ + back_room_; }

  bool HasRoom(End end, size_t bytes) const {
    return bytes <= (end == End::kFront ? front_room_ : back_room_) && count_ < kMaxCount;
  }
  // There must be room.
  void Push(End end, std::string_view element) {
    const size_t bytes = ListRun::SizeFor(element);
    (end == End::kFront ? front_room_ : back_room_) -= bytes;
    ListRun::Write(end == End::kFront ? begin() : begin() + size_, element);
    size_ += bytes;
    ++count_;
  }
  // Keeps a part of run(). A block that this empties is good only for being dropped.
  void NarrowTo(ListRun part) {
    const ListRun whole = run();
    front_room_ += part.begin - whole.begin;
    back_room_ += whole.end - part.end;
    size_ = part.size();
    count_ = part.count;
  }

  // Replaces `removed` bytes at `offset` with a gap of `inserted` bytes, and returns the gap. The
  // block then has `count` elements. Its size must be within kMaxSize before and after.
  char* Splice(size_t offset, size_t removed, size_t inserted, size_t count);
  void Append(ListRun more);
  // Gives up the spare room, if there is much.
  void Fit();
  // The caller frees the allocation. The block is then good only for being dropped.
  char* Release() { return data_.release(); }
  void Compact(Compactor& compactor) { data_.reset(compactor.Move(data_.release())); }

 private:
  char* begin() const { return data_.get() + front_room_; }
  // Allocates for size_ bytes, which are left unset.
  void Reserve(End room_at, size_t room);

  std::unique_ptr<char, FreeBlock> data_;
  size_t size_;
  uint16_t front_room_ = 0;
  uint16_t back_room_ = 0;
  uint16_t count_;
};

}  // namespace keybell
