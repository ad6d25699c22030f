#include "types/stream_records.h"

#include <algorithm>

#include "base/compactor.h"

namespace keybell {

void StreamRecords::Cursor::Previous() {
  if (index_ == block_->first_live()) {
    block_.Previous();
    if (!block_) return;
    index_ = block_->end();
  }
  do {
    --index_;
  } while (!block_->IsLive(index_));
}

StreamRecords::Cursor StreamRecords::First() const {
  Cursor cursor;
  cursor.block_ = blocks_.First();
  if (cursor) cursor.index_ = cursor.block_->first_live();
  return cursor;
}

StreamRecords::Cursor StreamRecords::Last() const {
  Cursor cursor;
  cursor.block_ = blocks_.Last();
  if (!cursor) return cursor;
  cursor.index_ = cursor.block_->end();
  cursor.Previous();
  return cursor;
}

StreamRecords::Cursor StreamRecords::Seek(StreamId id) const {
  Cursor cursor;
  cursor.block_ = blocks_.Seek(id);
  if (!cursor) return cursor;
  cursor.index_ = cursor.block_->LowerBound(id);
  cursor.SkipRemoved();
  return cursor;
}

StreamRecords::Cursor StreamRecords::Find(StreamId id) const {
  const Cursor cursor = Seek(id);
  return cursor && cursor.id() == id ? cursor : Cursor();
}

StreamRecords::Range StreamRecords::Ascending(StreamId low, StreamId high, size_t limit) const {
  Range range{Seek(low)};
  for (Cursor at = range.start; at && range.size < limit; at.Next(), ++range.size) {
    if (at.block_->key() > high && at.id() > high) break;
  }
  return range;
}

StreamRecords::Range StreamRecords::Descending(StreamId low, StreamId high, size_t limit) const {
  Range range{.start = Seek(high), .backwards = true};
  if (!range.start) {
    range.start = Last();
  } else if (range.start.id() > high) {
    range.start.Previous();
  }
  for (Cursor at = range.start; at && range.size < limit && at.id() >= low; at.Previous()) {
    ++range.size;
  }
  return range;
}

StreamRecords::Range StreamRecords::After(StreamId id, size_t limit) const {
  return id < last_id_ ? Ascending(*id.Next(), StreamId::Max(), limit) : Range();
}

template <typename Edit>
void StreamRecords::Recount(StreamBlock& block, const Edit& edit) {
  block_memory_ -= block.memory();
  bytes_ -= block.live_bytes();
  edit();
  block_memory_ += block.memory();
  bytes_ += block.live_bytes();
}

void StreamRecords::Append(StreamId id, FieldList fields) {
  last_id_ = id;
  ++added_;
  ++size_;
  size_t expected_bytes = 0;
  if (auto last = blocks_.Last()) {
    StreamBlock& tail = blocks_.Edit(last);
    bool appended = false;
    Recount(tail, [&] {
      appended = tail.Append(id, fields);
      if (!appended) tail.ShrinkToFit();
    });
    if (appended) return;
    // The next block will be much like this one.
    expected_bytes = tail.bytes_used() + tail.bytes_used() / 32;
  }
  StreamBlock block(id, fields, expected_bytes);
  block_memory_ += block.memory();
  bytes_ += block.live_bytes();
  blocks_.Insert(std::move(block));
}

void StreamRecords::Remove(StreamBlock& block, size_t index) {
  bytes_ -= block.SizeAt(index);
  block.Remove(index);
  --size_;
}

void StreamRecords::EraseBlock(const Blocks::Cursor& block) {
  size_ -= block->live_count();
  bytes_ -= block->live_bytes();
  block_memory_ -= block->memory();
  blocks_.Erase(block);
}

bool StreamRecords::Delete(StreamId id) {
  Cursor cursor = Find(id);
  if (!cursor) return false;
  StreamBlock& block = blocks_.Edit(cursor.block_);
  Remove(block, cursor.index_);
  if (block.live_count() == 0) {
    EraseBlock(cursor.block_);
  } else if (tight_ && block.live_bytes() < block.bytes_used() / 4) {
    Recount(block, [&] { block.Squeeze(); });
  }
  max_deleted_id_ = std::max(max_deleted_id_, id);
  return true;
}

bool StreamRecords::CoversBlock(const TrimRule& rule, const StreamBlock& block) const {
  return size_ - block.live_count() >= rule.max_length || block.key() < rule.min_id;
}

size_t StreamRecords::Trim(const TrimRule& rule) {
  const size_t before = size_;
  while (const auto block = blocks_.First()) {
    if (before - size_ + block->live_count() > rule.limit) return before - size_;
    if (!CoversBlock(rule, *block)) break;
    EraseBlock(block);
  }
  if (!rule.whole_blocks_only) Trim(rule, StreamId::Max(), [](StreamId) { return true; });
  return before - size_;
}

size_t StreamRecords::Trim(const TrimRule& rule, StreamId through,
                           FunctionRef<bool(StreamId)> release) {
  const size_t before = size_;
  bool more = true;
  for (auto at = blocks_.First(); at && more;) {
    StreamBlock& block = blocks_.Edit(at);
    if (before - size_ + block.live_count() > rule.limit) break;
    more = CoversBlock(rule, block) && block.key() < through;
    for (size_t index = block.first_live(); index < block.end(); ++index) {
      if (!block.IsLive(index)) continue;
      const StreamId id = block.IdAt(index);
      if (id > through || (size_ <= rule.max_length && id >= rule.min_id)) break;
      if (!release(id)) continue;
      Remove(block, index);
    }
    if (block.live_count() > 0) {
      at.Next();
    } else {
      const StreamId erased = block.key();
      EraseBlock(at);
      at = blocks_.Seek(erased);
    }
  }
  return before - size_;
}

void StreamRecords::SetCounters(StreamId last_id, uint64_t added, StreamId max_deleted_id) {
  if (const auto last = blocks_.Last(); last && last->key() > last_id) {
    StreamBlock tail = *last;
    tail.DropRemovedEnd();
    blocks_.Erase(last);
    blocks_.Insert(std::move(tail));
  }
  last_id_ = last_id;
  added_ = added;
  max_deleted_id_ = max_deleted_id;
}

// The cursor is an ID.
bool StreamRecords::Compact(Compactor& compactor, CompactionCursor& cursor) {
  constexpr int kBlocksPerStep = 8;
  auto block = blocks_.Seek({cursor.major, cursor.minor});
  for (int i = 0; block && i < kBlocksPerStep; ++i, block.Next()) {
    blocks_.Edit(block).Compact(compactor);
  }
  if (block) cursor = {block->key().time, block->key().sequence};
  return static_cast<bool>(block);
}

}  // namespace keybell
