#include "types/list.h"

#include "types/list_chain.h"

namespace keybell {

static_assert(List::kMaxPackedSize <= ListBlock::kMaxSize &&
              List::kMaxPackedCount <= ListBlock::kMaxCount);

inline ListChain& List::chain() const { return value_.object<ListChain>(); }

inline ListRun List::packed() const {
  const std::string_view bytes = value_.packed();
  if (bytes.empty()) return {};
  return {bytes.data() + 1, bytes.data() + bytes.size(), static_cast<uint8_t>(bytes[0])};
}

size_t List::size() const { return value_.boxed() ? chain().size() : packed().count; }

std::string_view List::Peek(End end) const {
  return (value_.boxed() ? chain().run(end) : packed()).Take(end);
}

ListRun List::Reader::RunOf(const ListChain& chain, size_t block) { return chain.run(block); }

List::Reader List::Read(End from, size_t skipped) const {
  const size_t index = from == End::kFront ? skipped : size() - 1 - skipped;
  const ListChain* blocks = value_.boxed() ? &chain() : nullptr;
  const auto [block, inner] =
      blocks != nullptr ? blocks->Locate(index) : ListChain::Place{0, index};
  const ListRun run = blocks != nullptr ? blocks->run(block) : packed();
  const size_t before = from == End::kFront ? inner : inner + 1;
  const char* cut = run.begin + run.OffsetOf(before);
  if (from == End::kFront) return {{cut, run.end, run.count - before}, from, blocks, block};
  return {{run.begin, cut, before}, from, blocks, block};
}

// Puts the element at `offset` in the run, in place of one of `removed` bytes if that is not 0. If
// the list would grow too long, this makes it a chain instead, and returns false.
bool List::PutPacked(size_t offset, size_t removed, std::string_view element) {
  const ListRun run = packed();
  const size_t inserted = ListRun::SizeFor(element);
  const size_t count = run.count + (removed == 0 ? 1 : 0);
  if (run.size() - removed + inserted > kMaxPackedSize || count > kMaxPackedCount) {
    value_.Box(std::make_unique<ListChain>(run));
    return false;
  }
  char* gap = run.count == 0 ? value_.Splice(0, 0, 1 + inserted) + 1
                             : value_.Splice(1 + offset, removed, inserted);
  ListRun::Write(gap, element);
  *value_.packed_data() = static_cast<char>(count);
  return true;
}

void List::NarrowPackedTo(ListRun part) {
  if (part.count == 0) return value_.Pack({});
  char* data = value_.packed_data();
  *data = static_cast<char>(part.count);
  if (part.begin != data + 1) std::memmove(data + 1, part.begin, part.size());
  value_.Splice(1 + part.size(), value_.packed().size() - 1 - part.size(), 0);
}

// Only at half the limits, so that a list which hovers around them keeps its form.
inline void List::PackIfShort() {
  const ListChain& blocks = chain();
  if (blocks.bytes() > kMaxPackedSize / 2 || blocks.size() > kMaxPackedCount / 2) return;
  if (blocks.vacant()) return value_.Pack({});
  char bytes[1 + kMaxPackedSize / 2];
  bytes[0] = static_cast<char>(blocks.size());
  char* end = bytes + 1;
  for (size_t i = 0; i < blocks.block_count(); ++i) end = CopyTo(end, blocks.run(i).bytes());
  value_.Pack({bytes, end});
}

[[gnu::noinline]] void List::LogRemoval(End from, size_t skipped, size_t count) const {
  if (count == 0) return;
  Reader reader = Read(from, skipped);
  for (size_t i = 0; i < count; ++i) value_.log()->Removed({}, reader.Next());
}

inline void List::LogAddition(std::string_view element) const {
  if (value_.log() != nullptr) value_.log()->Added({}, element);
}

void List::Push(End end, std::string_view element) {
  LogAddition(element);
  if (!value_.boxed() && PutPacked(end == End::kFront ? 0 : packed().size(), 0, element)) return;
  chain().Push(end, element);
}

void List::Append(std::span<const std::string_view> elements) {
  if (!value_.boxed()) {
    size_t size = packed().size();
    for (const std::string_view element : elements) size += ListRun::SizeFor(element);
    if (size > kMaxPackedSize) value_.Box(std::make_unique<ListChain>(packed()));
  }
  if (value_.boxed() && value_.log() == nullptr) return chain().Append(elements);
  for (const std::string_view element : elements) Push(End::kBack, element);
}

void List::Pop(End end, size_t count) {
  if (value_.log() != nullptr) LogRemoval(end, 0, count);
  Drop(end, count);
}

SharedBlock List::PopLarge(End end) {
  if (value_.log() != nullptr) LogRemoval(end, 0, 1);
  SharedBlock block = chain().PopLarge(end);
  PackIfShort();
  return block;
}

inline void List::Drop(End end, size_t count) {
  if (value_.boxed()) {
    chain().Pop(end, count);
    return PackIfShort();
  }
  ListRun rest = packed();
  rest.Skip(end, count);
  NarrowPackedTo(rest);
}

void List::Keep(size_t first, size_t count) {
  if (count == 0) first = 0;
  const size_t behind = size() - first - count;
  if (value_.log() != nullptr) {
    LogRemoval(End::kFront, 0, first);
    LogRemoval(End::kFront, first + count, behind);
  }
  // An emptied chain is handed over whole, and so is freed in the background if it is large.
  if (count == 0) return value_.Pack({});
  if (behind > 0) Drop(End::kBack, behind);
  if (first > 0) Drop(End::kFront, first);
}

void List::Insert(size_t index, std::string_view element) {
  if (index == 0) return Push(End::kFront, element);
  if (index == size()) return Push(End::kBack, element);
  LogAddition(element);
  if (!value_.boxed() && PutPacked(packed().OffsetOf(index), 0, element)) return;
  chain().Insert(index, element);
}

void List::Replace(size_t index, std::string_view element) {
  if (value_.log() != nullptr) LogRemoval(End::kFront, index, 1);
  LogAddition(element);
  if (!value_.boxed()) {
    const size_t offset = packed().OffsetOf(index);
    if (PutPacked(offset, packed().SizeAt(offset), element)) return;
  }
  chain().Replace(index, element);
  PackIfShort();
}

size_t List::Remove(std::string_view element, End from, size_t limit) {
  size_t removed = 0;
  if (value_.boxed()) {
    removed = chain().Remove(element, from, limit);
    if (removed > 0) PackIfShort();
  } else {
    ListRun rest = packed();
    rest.Remove(element, from, limit);
    removed = packed().count - rest.count;
    if (removed > 0) NarrowPackedTo(rest);
  }
  for (size_t i = 0; value_.log() != nullptr && i < removed; ++i)
    value_.log()->Removed({}, element);
  return removed;
}

}  // namespace keybell
