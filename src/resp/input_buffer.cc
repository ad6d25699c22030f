#include "resp/input_buffer.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/memory.h"

namespace keybell {
namespace {

constexpr size_t kSmallest = 8 * kKiB;
// Beyond this, only a request that does not fit makes the buffer grow.
constexpr size_t kReadAhead = 256 * kKiB;
constexpr size_t kLargestRead = 2 * kMiB;
constexpr size_t kLargestKept = 4 * kMiB;
constexpr size_t kMostDiverted = 256;

}  // namespace

InputBuffer& InputBuffer::operator=(InputBuffer&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(begin_, other.begin_);
  std::swap(end_, other.end_);
  std::swap(capacity_, other.capacity_);
  std::swap(filled_, other.filled_);
  std::swap(short_reads_, other.short_reads_);
  std::swap(missing_, other.missing_);
  std::swap(diverted_size_, other.diverted_size_);
  std::swap(last_diverted_size_, other.last_diverted_size_);
  std::swap(diverted_, other.diverted_);
  return *this;
}

std::span<char> InputBuffer::Reserve() {
  if (diverting()) {
    const Diverted& last = diverted_.back();
    return {last.block.data() + last.size - missing_, std::min(missing_, kLargestRead)};
  }
  const bool cramped = capacity_ - end_ <= capacity_ / 4;
  if ((filled_ && capacity_ < kReadAhead) || (cramped && size() >= capacity_ / 2)) {
    MoveTo(std::max(kSmallest, 2 * capacity_));
  } else if (cramped) {
    MoveTo(capacity_);
  }
  return {data_ + end_, std::min(capacity_ - end_, short_reads_ > 0 ? kSmallest : kLargestRead)};
}

void InputBuffer::MoveTo(size_t capacity) {
  const std::string_view kept = view();
  if (capacity == capacity_) {
    std::memmove(data_, kept.data(), kept.size());
  } else {
    auto* moved = static_cast<char*>(AllocateBuffer(capacity));
    CopyTo(moved, kept);
    FreeBuffer(data_);
    filled_ = false;
    data_ = moved;
    capacity_ = capacity;
  }
  begin_ = 0;
  end_ = kept.size();
}

void InputBuffer::Commit(size_t size) {
  if (diverting()) {
    missing_ -= size;
    return;
  }
  end_ += size;
  filled_ = end_ == capacity_ && short_reads_ == 0;
  if (short_reads_ > 0) --short_reads_;
}

void InputBuffer::Expect(size_t offset, size_t size) {
  const std::string_view arrived = view().substr(offset);
  // A length alone must not claim memory.
  const size_t believable = std::max(16 * arrived.size(), 2 * last_diverted_size_);
  if (size > believable || arrived.size() > size / 2 || diverted_.size() == kMostDiverted) return;
  char* block = AllocateBytes(size);
  CountAsBuffer(block);
  CopyTo(block, arrived);
  diverted_.push_back({offset, size, SharedBlock(block)});
  end_ -= arrived.size();
  missing_ = size - arrived.size();
  diverted_size_ += size;
  last_diverted_size_ = size;
  filled_ = false;
  short_reads_ = 2;  // the end of this request, and the start of the next
}

std::string_view InputBuffer::DivertedAt(const char* place) const {
  for (const Diverted& argument : diverted_) {
    if (view().data() + argument.offset == place) return {argument.block.data(), argument.size};
  }
  return {};
}

SharedBlock InputBuffer::HandOver(std::string_view argument) {
  for (auto& [offset, size, block, handed_over] : diverted_) {
    if (block.data() == argument.data() && size == argument.size() &&
        !std::exchange(handed_over, true))
      return block;
  }
  return {};
}

void InputBuffer::DropDiverted() {
  diverted_.clear();
  diverted_size_ = missing_ = 0;
}

void InputBuffer::Insert(size_t offset, std::string_view bytes) {
  const size_t tail = size() - offset;
  char* gap = Reserve(bytes.size()) - tail;
  std::memmove(gap + bytes.size(), gap, tail);
  CopyTo(gap, bytes);
  end_ += bytes.size();
}

void InputBuffer::Consume(size_t size) {
  if (diverted_size_ > 0 && size > 0) DropDiverted();
  begin_ += size;
  if (!empty()) return;
  begin_ = end_ = 0;
  if (capacity_ > kLargestKept) Clear();
}

void InputBuffer::Clear() {
  FreeBuffer(data_);
  data_ = nullptr;
  begin_ = end_ = capacity_ = last_diverted_size_ = 0;
  DropDiverted();
  filled_ = false;
}

}  // namespace keybell
