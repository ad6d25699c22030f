#include "types/list_block.h"

#include <algorithm>

namespace keybell {
namespace {

// The allocator's size class, whose slack is free room. A block of one huge element needs none.
size_t CapacityFor(size_t size) { return size > ListBlock::kMaxSize ? size : SizeClassOf(size); }

}  // namespace

void ListBlock::Reserve(End room_at, size_t room) {
  const size_t capacity = CapacityFor(size_ + room);
  data_.reset(static_cast<char*>(Allocate(capacity)));
  front_room_ = room_at == End::kFront ? capacity - size_ : 0;
  back_room_ = capacity - size_ - front_room_;
}

ListBlock::ListBlock(ListRun run) : size_(run.size()), count_(run.count) {
  Reserve(End::kBack, 0);
  CopyTo(begin(), run.bytes());
}

ListBlock::ListBlock(std::string_view element, End room_at, size_t room)
    : size_(ListRun::SizeFor(element)), count_(1) {
  Reserve(room_at, room);
  ListRun::Write(begin(), element);
}

char* ListBlock::Splice(size_t offset, size_t removed, size_t inserted, size_t count) {
  if (inserted == removed) return begin() + offset;
  const size_t size = size_ - removed + inserted;
  const std::string_view head = run().bytes().substr(0, offset);
  const std::string_view tail = run().bytes().substr(offset + removed);
  const bool fits_behind = size <= size_ + back_room_;
  const bool fits_before = size <= size_ + front_room_;
  if (fits_before && (!fits_behind || head.size() < tail.size())) {
    front_room_ += size_ - size;
    std::memmove(begin(), head.data(), head.size());
  } else if (fits_behind) {
    back_room_ += size_ - size;
    std::memmove(begin() + offset + inserted, tail.data(), tail.size());
  } else {
    const auto old = std::move(data_);
    size_ = size;
    Reserve(End::kBack, 0);
    CopyTo(CopyTo(begin(), head) + inserted, tail);
  }
  size_ = size;
  count_ = count;
  return begin() + offset;
}

void ListBlock::Append(ListRun more) {
  CopyTo(Splice(size_, 0, more.size(), count_ + more.count), more.bytes());
}

void ListBlock::Fit() {
  if (capacity() > CapacityFor(size_ + size_ / 8)) *this = ListBlock(run());
}

}  // namespace keybell
