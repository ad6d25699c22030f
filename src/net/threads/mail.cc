#include "net/threads/mail.h"

#include <utility>

#include "base/bytes.h"

namespace keybell {
namespace {

// Mail is used again and again, but a burst must not leave its memory behind.
constexpr size_t kLargestKept = 256 * kKiB;

template <typename List>
void Empty(List& list) {
  if (list.capacity() * sizeof(typename List::value_type) > kLargestKept) list = List();
  list.clear();
}

template <typename List>
void MoveAll(List& from, List& to) {
  if (to.empty()) return to.swap(from);
  for (auto& item : from) to.push_back(std::move(item));
  Empty(from);
}

}  // namespace

bool Orders::empty() const {
  return opens.empty() && writes.empty() && reads.empty() && closes.empty() && afterwards.empty() &&
         !awaits_writes;
}

void Orders::Clear() {
  Empty(opens);
  Empty(writes);
  Empty(lent_output);
  Empty(reads);
  Empty(closes);
  Empty(afterwards);
  awaits_writes = false;
}

void Orders::TakeFrom(Orders& later) {
  MoveAll(later.opens, opens);
  MoveAll(later.writes, writes);
  MoveAll(later.lent_output, lent_output);
  MoveAll(later.reads, reads);
  MoveAll(later.closes, closes);
  MoveAll(later.afterwards, afterwards);
  awaits_writes |= std::exchange(later.awaits_writes, false);
}

void Reports::Clear() {
  Empty(sent);
  Empty(received);
  Empty(marks);
  bytes.Consume(bytes.size());
  if (bytes.memory() > kLargestKept) bytes.Clear();
}

void Reports::TakeFrom(Reports& later) {
  MoveAll(later.sent, sent);
  MoveAll(later.received, received);
  MoveAll(later.marks, marks);
  if (bytes.empty()) {
    std::swap(bytes, later.bytes);
  } else {
    bytes.Append(later.bytes.view());
  }
  later.Clear();
}

}  // namespace keybell
