#include "types/list_chain.h"

#include <algorithm>
#include <bit>

#include "base/compactor.h"
#include "base/memory.h"

namespace keybell {
namespace {

constexpr size_t kFewestLinks = 4;
constexpr size_t kSmallestNewBlock = 512;

// Short of full, so that what has just been split is not joined again at once.
bool ShouldJoin(const ListBlock& left, const ListBlock& right) {
  return left.size() + right.size() <= ListBlock::kMaxSize * 3 / 4 &&
         left.count() + right.count() <= ListBlock::kMaxCount * 3 / 4;
}

}  // namespace

ListChain::ListChain(ListRun first) : links_(kFewestLinks) {
  if (first.count > 0) Add(0, ListBlock(first), 0);
}

inline void ListChain::Tally(const ListBlock& block, int sign) {
  count_ += sign * block.count();
  bytes_ += sign * block.size();
  capacity_ += sign * SizeClassOf(block.capacity());
}

template <typename Change>
void ListChain::Edit(ListBlock& block, const Change& change) {
  Tally(block, -1);
  change(block);
  Tally(block, +1);
}

// These two shift the links on the shorter side.
void ListChain::Add(size_t position, ListBlock block, int64_t first) {
  if (links_.full()) links_.set_capacity(2 * links_.size());
  Tally(block, +1);
  Link link{std::move(block), first};
  if (position < links_.size() / 2) {
    links_.rinsert(links_.begin() + position, std::move(link));
  } else {
    links_.insert(links_.begin() + position, std::move(link));
  }
}

void ListChain::Erase(size_t from, size_t to) {
  if (from < links_.size() - to) {
    links_.rerase(links_.begin() + from, links_.begin() + to);
  } else {
    links_.erase(links_.begin() + from, links_.begin() + to);
  }
  if (links_.capacity() > 4 * std::max(links_.size(), kFewestLinks)) {
    links_.set_capacity(2 * std::max(links_.size(), kFewestLinks));
  }
}

ListChain::Place ListChain::Locate(size_t index) const {
  const int64_t number = links_.front().first + static_cast<int64_t>(index);
  size_t block = 0;
  for (size_t left = links_.size(); left > 1;) {
    const size_t half = left / 2;
    block += links_[block + half].first <= number ? half : 0;
    left -= half;
  }
  return {block, static_cast<size_t>(number - links_[block].first)};
}

void ListChain::Push(End end, std::string_view element) {
  const size_t size = ListRun::SizeFor(element);
  if (links_.empty() || !LinkAt(end).block.HasRoom(end, size)) [[unlikely]] {
    return PushBlock(end, element);
  }
  Link& link = LinkAt(end);
  link.block.Push(end, element);
  link.first -= end == End::kFront ? 1 : 0;
  bytes_ += size;
  ++count_;
}

// Blocks grow with the list, so that the room at its ends stays a small share of it. A block is
// sized for a whole number of elements like this one.
[[gnu::noinline]] void ListChain::PushBlock(End end, std::string_view element) {
  const size_t size = ListRun::SizeFor(element);
  const size_t wanted = std::clamp(bytes_ / 2, kSmallestNewBlock, ListBlock::kMaxSize);
  const size_t count = std::clamp<size_t>(wanted / size, 1, ListBlock::kMaxCount);
  ListBlock block(element, end, (count - 1) * size);
  if (links_.empty()) return Add(0, std::move(block), 0);

  Link& outermost = LinkAt(end);
  // A lone block may be the open end of the other side.
  if (links_.size() > 1) Edit(outermost.block, [](ListBlock& sealed) { sealed.Fit(); });
  if (end == End::kFront) return Add(0, std::move(block), outermost.first - 1);
  Add(links_.size(), std::move(block), outermost.first + outermost.block.count());
}

// Whole blocks are written aside and then added. Too few elements for that are pushed.
void ListChain::Append(std::span<const std::string_view> elements) {
  constexpr size_t kFewestBytes = ListBlock::kMaxSize / 4;
  char bytes[ListBlock::kMaxSize];
  while (!elements.empty()) {
    const size_t most = std::min(elements.size(), ListBlock::kMaxCount);
    size_t size = 0;
    size_t count = 0;
    for (; count < most; ++count) {
      const std::string_view element = elements[count];
      if (size + ListRun::SizeFor(element) > sizeof(bytes)) break;
      ListRun::Write(bytes + size, element);
      size += ListRun::SizeFor(element);
    }
    if (size < kFewestBytes && count < ListBlock::kMaxCount) {
      count = std::max<size_t>(count, 1);
      for (const std::string_view element : elements.first(count)) Push(End::kBack, element);
    } else {
      if (links_.size() > 1) Edit(links_.back().block, [](ListBlock& sealed) { sealed.Fit(); });
      const int64_t first = links_.empty() ? 0 : links_.back().first + links_.back().block.count();
      Add(links_.size(), ListBlock(ListRun{bytes, bytes + size, count}), first);
    }
    elements = elements.subspan(count);
  }
}

void ListChain::Pop(End end, size_t count) {
  while (count > 0 && count >= LinkAt(end).block.count()) {
    count -= LinkAt(end).block.count();
    Tally(LinkAt(end).block, -1);
    const size_t position = end == End::kFront ? 0 : links_.size() - 1;
    Erase(position, position + 1);
  }
  if (count == 0) return;
  Link& link = LinkAt(end);
  ListRun rest = link.block.run();
  rest.Skip(end, count);
  bytes_ -= link.block.size() - rest.size();
  count_ -= count;
  link.block.NarrowTo(rest);
  link.first += end == End::kFront ? count : 0;
}

SharedBlock ListChain::PopLarge(End end) {
  static_assert(SharedBlock::kSmallest > ListBlock::kMaxSize, "it must be alone in its block");
  char* bytes = LinkAt(end).block.Release();
  CountAsBuffer(bytes);
  Pop(end, 1);
  return SharedBlock(bytes);
}

void ListChain::Write(size_t index, std::string_view element, bool replace) {
  const auto [at, inner] = Locate(index);
  const ListRun whole = run(at);
  const size_t offset = whole.OffsetOf(inner);
  const size_t removed = replace ? whole.SizeAt(offset) : 0;
  const size_t inserted = ListRun::SizeFor(element);
  const size_t count = whole.count + (replace ? 0 : 1);
  size_t to = at + 1;
  if (std::max(whole.size(), whole.size() - removed + inserted) <= ListBlock::kMaxSize &&
      count <= ListBlock::kMaxCount) {
    Edit(links_[at].block, [&](ListBlock& block) {
      ListRun::Write(block.Splice(offset, removed, inserted, count), element);
    });
    if (inserted == removed) return;
  } else {
    // The element gets a block of its own, and the old block keeps one side, which may be huge.
    const ListRun head{whole.begin, whole.begin + offset, inner};
    const ListRun tail{head.end + removed, whole.end, count - inner - 1};
    const int64_t first = links_[at].first;
    if (head.count > 0 && tail.count > 0) Add(to++, ListBlock(tail), first);
    const ListRun kept = head.count > 0 ? head : tail;
    if (kept.count == 0) {
      Edit(links_[at].block, [&](ListBlock& block) { block = ListBlock(element); });
    } else {
      Edit(links_[at].block, [&](ListBlock& block) { block.NarrowTo(kept); });
      Add(head.count > 0 ? at + 1 : at, ListBlock(element), first);
      ++to;
    }
  }
  Mend(at, to);
}

size_t ListChain::Remove(std::string_view element, End from, size_t limit) {
  size_t removed = 0;
  size_t lowest = SIZE_MAX;
  size_t highest = 0;
  for (size_t i = 0; i < links_.size() && removed < limit; ++i) {
    const size_t at = from == End::kFront ? i : links_.size() - 1 - i;
    ListBlock& block = links_[at].block;
    ListRun rest = block.run();
    rest.Remove(element, from, limit - removed);
    if (rest.count == block.count()) continue;
    removed += block.count() - rest.count;
    Edit(block, [&](ListBlock& edited) { edited.NarrowTo(rest); });
    lowest = std::min(lowest, at);
    highest = std::max(highest, at);
  }
  if (removed > 0) Mend(lowest, highest + 1);
  return removed;
}

// After an edit of the blocks [from, to): drops the empty ones, joins sparse neighbours, gives up
// spare room except at the list's ends, and puts the numbers right.
void ListChain::Mend(size_t from, size_t to) {
  from -= from > 0 ? 1 : 0;
  to += to < links_.size() ? 1 : 0;
  size_t kept = from;
  for (size_t next = from; next < to; ++next) {
    ListBlock& block = links_[next].block;
    if (block.count() == 0) {
      Tally(block, -1);
    } else if (kept > from && ShouldJoin(links_[kept - 1].block, block)) {
      Edit(links_[kept - 1].block, [&](ListBlock& left) { left.Append(block.run()); });
      Tally(block, -1);
    } else {
      std::swap(links_[kept++], links_[next]);
    }
  }
  Erase(kept, to);
  for (size_t at = std::max<size_t>(from, 1); at < kept && at + 1 < links_.size(); ++at) {
    Edit(links_[at].block, [](ListBlock& block) { block.Fit(); });
  }
  Renumber(from, kept);
}

// The blocks before `from` agree with each other, and so do those from `to` on. The larger of these
// groups keeps its numbers.
void ListChain::Renumber(size_t from, size_t to) {
  if (from < links_.size() - to) {
    for (size_t at = to; at-- > 0;) {
      const int64_t first = links_[at + 1].first - links_[at].block.count();
      if (at < from && links_[at].first == first) return;
      links_[at].first = first;
    }
    return;
  }
  for (size_t at = std::max<size_t>(from, 1); at < links_.size(); ++at) {
    const int64_t first = links_[at - 1].first + links_[at - 1].block.count();
    if (at >= to && links_[at].first == first) return;
    links_[at].first = first;
  }
}

std::unique_ptr<Object> ListChain::Clone() const {
  auto copy = std::make_unique<ListChain>(ListRun());
  copy->links_.set_capacity(std::max(links_.size(), kFewestLinks));
  for (const auto& [block, first] : links_) {
    copy->Add(copy->links_.size(), ListBlock(block.run()), first);
  }
  return copy;
}

// Whatever the element, this warms the list's two ends.
bool ListChain::Prefetch(std::string_view /*element*/, int step, uint64_t& /*memo*/) const {
  if (step == 0) {
    keybell::Prefetch(&links_.front());
    keybell::Prefetch(&links_.back());
    return true;
  }
  // A pop reads on one side of an end, and a push writes on the other.
  for (const char* edge : {run(End::kFront).begin, run(End::kBack).end}) {
    const auto address = reinterpret_cast<uintptr_t>(edge);
    for (const uintptr_t line : {address - 64, address, address + 64}) {
      keybell::Prefetch(std::bit_cast<const void*>(line));
    }
  }
  return false;
}

bool ListChain::Compact(Compactor& compactor, CompactionCursor& cursor) {
  constexpr size_t kBlocksPerStep = 8;
  if (cursor.minor == 0 && !links_.empty() &&
      links_.capacity() * sizeof(Link) <= kLargestSmallBlock && compactor.ShouldMove(&links_[0])) {
    links_ = decltype(links_)(links_.capacity(), std::make_move_iterator(links_.begin()),
                              std::make_move_iterator(links_.end()));
  }
  for (size_t i = 0; i < kBlocksPerStep && cursor.minor < links_.size(); ++i) {
    links_[cursor.minor++].block.Compact(compactor);
  }
  return cursor.minor < links_.size();
}

}  // namespace keybell
