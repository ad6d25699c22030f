#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/bytes.h"
#include "base/shared_block.h"

namespace keybell {

// Bytes on their way to one connection, in a chain of blocks, so that growing never copies.
class OutputQueue {
 public:
  // The limit of a queue that has been given no other.
  static constexpr size_t kDefaultLimit = 4 * kGiB;

  OutputQueue() = default;
  // The bytes stay where they are, and `other` is left empty.
  OutputQueue(OutputQueue&& other) noexcept;
  OutputQueue& operator=(const OutputQueue&) = delete;
  ~OutputQueue() { Clear(); }

  // Returns room for `size` contiguous bytes. Commit() takes the end of what was written there.
  char* Reserve(size_t size) {
    if (room() < size) [[unlikely]] {
      AddBlock(size);
    }
    return cursor_;
  }
  void Commit(char* end) { cursor_ = end; }

  void Append(std::string_view bytes) {
    if (room() < bytes.size()) [[unlikely]] {
      AppendAcrossBlocks(bytes);
    } else {
      cursor_ = CopyTo(cursor_, bytes);
    }
  }
  // Holds on to the block, in place of copying the bytes, which lie in it.
  void Append(SharedBlock block, std::string_view bytes);
  // Moves all of `other` to the end of this queue.
  void TakeFrom(OutputQueue& other);

  size_t size() const { return sealed_size_ + (cursor_ - tail_start_) - head_consumed_; }
  bool empty() const { return size() == 0; }
  // Whether TakeFrom would get anything: bytes, or an overflow.
  bool in_use() const { return !empty() || overflowed_; }

  // As much of the front as lies in one piece.
  std::string_view front() const {
    if (head_ == tail_) [[likely]] {
      return {tail_start_ + head_consumed_, cursor_};
    }
    std::string_view piece;
    Peek({&piece, 1});
    return piece;
  }
  // Fills `pieces` with at most `limit` bytes from the front, and returns how many it used.
  size_t Peek(std::span<std::string_view> pieces, size_t limit = SIZE_MAX) const;
  // Like Peek, for another thread to read. The pieces stay valid, also through an overflow, until
  // they are consumed or the queue is cleared. There is one loan at a time.
  size_t Lend(std::span<std::string_view> pieces, size_t limit);
  bool has_lent() const { return lent_ > 0; }
  // Drops bytes from the front. An emptied queue keeps its last block for the next reply.
  void Consume(size_t size);
  // Drops bytes from the back, as many as there are up to `size`.
  void DropLast(size_t size);
  // Drops everything, and frees all blocks.
  void Clear();

  // A queue that outgrows its limit throws its bytes away, then and from then on, so its owner
  // must check overflowed() before it sends anything.
  size_t limit() const { return limit_; }
  void set_limit(size_t limit) { limit_ = limit; }
  bool overflowed() const { return overflowed_ || size() > limit_; }
  // So does any but a short one that grows while BufferMemory() is above this.
  static void LimitAll(size_t limit);

  size_t memory() const { return memory_; }
  // The part of that in blocks that it shares.
  size_t shared_memory() const { return shared_memory_; }

 private:
  struct Block;

  size_t room() const { return end_ - cursor_; }
  bool GivesUpBefore(size_t added);
  void AddBlock(size_t min_capacity);
  void AddBlockOf(size_t allocated);
  void Link(Block* block, size_t capacity);
  void AppendAcrossBlocks(std::string_view bytes);
  void FreeHead();
  void FreeBlock(Block* block);

  char* cursor_ = nullptr;
  char* end_ = nullptr;
  char* tail_start_ = nullptr;
  size_t sealed_size_ = 0;  // of the blocks before the tail
  size_t head_consumed_ = 0;
  Block* head_ = nullptr;
  Block* tail_ = nullptr;
  size_t memory_ = 0;
  size_t shared_memory_ = 0;
  size_t limit_ = kDefaultLimit;
  bool overflowed_ = false;
  uint32_t lent_ = 0;
};

}  // namespace keybell
