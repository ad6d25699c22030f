#include "resp/input_buffer.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/memory.h"

namespace keybell {
namespace {

constexpr size_t kSmallest = 8 * kKiB;
// Beyond this, only a request that does not fit makes the buffer grow.
constexpr size_t kReadAhead = 256 * kKiB;
constexpr size_t kLargestRead = 2 * kMiB;
constexpr size_t kLargestKept = 4 * kMiB;

}  // namespace

std::span<char> InputBuffer::Reserve() {
  const bool cramped = capacity_ - end_ <= capacity_ / 4;
  if ((filled_ && capacity_ < kReadAhead) || (cramped && size() >= capacity_ / 2)) {
    MoveTo(std::max(kSmallest, 2 * capacity_));
  } else if (cramped) {
    MoveTo(capacity_);
  }
  return {data_ + end_, std::min(capacity_ - end_, kLargestRead)};
}

void InputBuffer::MoveTo(size_t capacity) {
  const std::string_view kept = view();
  if (capacity == capacity_) {
    std::memmove(data_, kept.data(), kept.size());
  } else {
    auto* moved = static_cast<char*>(AllocateBuffer(capacity));
    CopyTo(moved, kept);
    Clear();
    data_ = moved;
    capacity_ = capacity;
  }
  begin_ = 0;
  end_ = kept.size();
}

void InputBuffer::Commit(size_t size) {
  end_ += size;
  filled_ = end_ == capacity_;
}

void InputBuffer::Insert(size_t offset, std::string_view bytes) {
  const size_t tail = size() - offset;
  char* gap = Reserve(bytes.size()) - tail;
  std::memmove(gap + bytes.size(), gap, tail);
  CopyTo(gap, bytes);
  end_ += bytes.size();
}

void InputBuffer::Consume(size_t size) {
  begin_ += size;
  if (!empty()) return;
  begin_ = end_ = 0;
  if (capacity_ > kLargestKept) Clear();
}

void InputBuffer::Clear() {
  FreeBuffer(data_);
  data_ = nullptr;
  begin_ = end_ = capacity_ = 0;
  filled_ = false;
}

}  // namespace keybell
