#include "resp/output_queue.h"

#include <algorithm>
#include <atomic>
#include <new>
#include <utility>

#include "base/memory.h"

namespace keybell {
namespace {

constexpr size_t kBlockBetweenShared = 256;
constexpr size_t kSmallBlock = 8 * kKiB;
constexpr size_t kLargeBlock = 256 * kKiB;
// A larger block is freed, so that it serves the next connection while it is still in the cache.
constexpr size_t kLargestKept = 32 * kKiB;

std::atomic<size_t> limit_of_all = SIZE_MAX;

}  // namespace

struct OutputQueue::Block {
  char* data() {
    return shared ? shared.data() + shared_offset : reinterpret_cast<char*>(this + 1);
  }

  size_t memory;
  SharedBlock shared = {};  // never in the tail
  size_t shared_offset = 0;
  Block* next = nullptr;
  size_t size = 0;  // set once a later block exists
};

OutputQueue::OutputQueue(OutputQueue&& other) noexcept
    : cursor_(std::exchange(other.cursor_, nullptr)),
      end_(std::exchange(other.end_, nullptr)),
      tail_start_(std::exchange(other.tail_start_, nullptr)),
      sealed_size_(std::exchange(other.sealed_size_, 0)),
      head_consumed_(std::exchange(other.head_consumed_, 0)),
      head_(std::exchange(other.head_, nullptr)),
      tail_(std::exchange(other.tail_, nullptr)),
      memory_(std::exchange(other.memory_, 0)),
      shared_memory_(std::exchange(other.shared_memory_, 0)),
      limit_(other.limit_),
      overflowed_(other.overflowed_),
      lent_(std::exchange(other.lent_, 0)) {}

void OutputQueue::LimitAll(size_t limit) { limit_of_all.store(limit, std::memory_order_relaxed); }

// One command can write to any number of queues, each within its own limit.
bool OutputQueue::GivesUpBefore(size_t added) {
  if (!overflowed() && (size() + added <= kSmallBlock || BufferMemory() <= limit_of_all)) {
    return false;
  }
  has_lent() ? DropLast(size() - lent_) : Clear();
  return overflowed_ = true;
}

void OutputQueue::AddBlock(size_t min_capacity) {
  if (GivesUpBefore(min_capacity) && room() >= min_capacity) return;
  // Larger than all that waits, so that the block which Consume keeps can take the next turn's
  // alone.
  AddBlockOf(std::max(min_capacity + sizeof(Block),
                      std::clamp(std::bit_ceil(2 * size()), kSmallBlock, kLargeBlock)));
}

void OutputQueue::AddBlockOf(size_t allocated) {
  Link(new (AllocateBuffer(allocated)) Block{allocated}, allocated - sizeof(Block));
}

void OutputQueue::Link(Block* block, size_t capacity) {
  memory_ += block->memory;
  if (block->shared) shared_memory_ += block->memory;
  if (tail_ == nullptr) {
    head_ = block;
  } else {
    tail_->size = cursor_ - tail_start_;
    tail_->next = block;
    sealed_size_ += tail_->size;
  }
  tail_ = block;
  tail_start_ = cursor_ = block->data();
  end_ = cursor_ + capacity;
}

void OutputQueue::Append(SharedBlock block, std::string_view bytes) {
  overflowed_ = overflowed();
  if (overflowed_) return;
  const size_t offset = bytes.data() - block.data();
  void* room = AllocateBuffer(sizeof(Block));
  Link(new (room) Block{sizeof(Block) + bytes.size(), std::move(block), offset}, bytes.size());
  cursor_ = end_;
  AddBlockOf(kBlockBetweenShared);
}

void OutputQueue::AppendAcrossBlocks(std::string_view bytes) {
  while (!bytes.empty() && !overflowed_) {
    if (room() == 0) {
      if (GivesUpBefore(bytes.size())) return;
      AddBlock(std::min(bytes.size(), kLargeBlock - sizeof(Block)));
    }
    const std::string_view part = bytes.substr(0, room());
    cursor_ = CopyTo(cursor_, part);
    bytes.remove_prefix(part.size());
  }
}

void OutputQueue::TakeFrom(OutputQueue& other) {
  overflowed_ |= std::exchange(other.overflowed_, false);
  while (!other.empty()) {
    const std::string_view piece = other.front();
    Append(piece);
    other.Consume(piece.size());
  }
}

size_t OutputQueue::Peek(std::span<std::string_view> pieces, size_t limit) const {
  size_t count = 0;
  size_t skip = head_consumed_;
  for (Block* block = head_; block != nullptr && count < pieces.size(); block = block->next) {
    const size_t filled = block == tail_ ? cursor_ - tail_start_ : block->size;
    const size_t size = std::min(filled - skip, limit);
    if (size > 0) pieces[count++] = {block->data() + skip, size};
    limit -= size;
    skip = 0;
  }
  return count;
}

size_t OutputQueue::Lend(std::span<std::string_view> pieces, size_t limit) {
  const size_t count = Peek(pieces, std::min<size_t>(limit, UINT32_MAX));
  for (const std::string_view piece : pieces.first(count)) lent_ += piece.size();
  return count;
}

void OutputQueue::Consume(size_t size) {
  lent_ -= std::min<size_t>(lent_, size);
  head_consumed_ += size;
  while (head_ != tail_ && head_consumed_ >= head_->size) {
    head_consumed_ -= head_->size;
    sealed_size_ -= head_->size;
    FreeHead();
  }
  if (!empty()) return;
  head_consumed_ = 0;
  cursor_ = tail_start_;
  if (memory_ > kLargestKept) Clear();
}

void OutputQueue::DropLast(size_t size) {
  size = std::min(size, this->size());
  if (size <= static_cast<size_t>(cursor_ - tail_start_)) {
    cursor_ -= size;
    return;
  }
  size_t kept = head_consumed_ + this->size() - size;
  sealed_size_ = 0;
  for (tail_ = head_; kept > tail_->size; tail_ = tail_->next) {
    kept -= tail_->size;
    sealed_size_ += tail_->size;
  }
  tail_start_ = tail_->data();
  cursor_ = tail_start_ + kept;
  for (Block* block = std::exchange(tail_->next, nullptr); block != nullptr;) {
    FreeBlock(std::exchange(block, block->next));
  }
  if (tail_->shared) return AddBlockOf(kBlockBetweenShared);
  end_ = reinterpret_cast<char*>(tail_) + tail_->memory;
}

void OutputQueue::Clear() {
  while (head_ != nullptr) FreeHead();
  tail_ = nullptr;
  cursor_ = end_ = tail_start_ = nullptr;
  sealed_size_ = head_consumed_ = lent_ = 0;
}

void OutputQueue::FreeHead() { FreeBlock(std::exchange(head_, head_->next)); }

void OutputQueue::FreeBlock(Block* block) {
  memory_ -= block->memory;
  if (block->shared) shared_memory_ -= block->memory;
  block->~Block();
  FreeBuffer(block);
}

}  // namespace keybell
