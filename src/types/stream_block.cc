#include "types/stream_block.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "base/compactor.h"

namespace keybell {
namespace {

bool HasNames(const char* list, FieldList fields) {
  if (ReadVarint(list) != fields.size() / 2) return false;
  for (size_t i = 0; i < fields.size(); i += 2) {
    if (!SameBytes(ReadPacked(list), fields[i])) return false;
  }
  return true;
}

// These two take the names (0) or the values (1).
size_t SizeOfHalf(FieldList fields, size_t half) {
  size_t size = 0;
  for (size_t i = half; i < fields.size(); i += 2) size += PackedSize(fields[i]);
  return size;
}

char* WriteHalf(char* to, FieldList fields, size_t half) {
  for (size_t i = half; i < fields.size(); i += 2) to = WritePacked(to, fields[i]);
  return to;
}

}  // namespace

StreamBlock::StreamBlock(StreamId id, FieldList fields, size_t expected_bytes)
    : first_time_(id.time) {
  if (expected_bytes > 0) MoveTo(std::min(expected_bytes, kMaxBytes));
  Append(id, fields);
}

StreamRecord StreamBlock::RecordAt(size_t index) const {
  const char* at = StartOf(index);
  StreamRecord record;
  record.id_ = ReadId(at);
  const size_t shared_names = ReadVarint(at);
  if (shared_names != 0) {
    record.names_ = bytes_.get() + shared_names;
    record.field_count_ = ReadVarint(record.names_);
  } else {
    record.field_count_ = ReadVarint(at);
    record.names_ = at;
    for (size_t i = 0; i < record.field_count_; ++i) ReadPacked(at);
  }
  record.values_ = at;
  return record;
}

size_t StreamBlock::LowerBound(StreamId id) const {
  size_t low = first_live_;
  for (size_t high = count_; low < high;) {
    const size_t middle = (low + high) / 2;
    if (IdAt(middle) < id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

StreamBlock::Offset StreamBlock::FindNames(FieldList fields) const {
  for (const Offset list : name_lists_) {
    if (list == 0 || HasNames(bytes_.get() + list, fields)) return list;
  }
  return 0;
}

bool StreamBlock::Append(StreamId id, FieldList fields) {
  if (count_ == kMaxRecords) return false;
  const Offset shared_names = FindNames(fields);
  const uint64_t delay = id.time - first_time_;
  size_t needed = bytes_used() + sizeof(Offset) + VarintSize(delay) + VarintSize(id.sequence) +
                  VarintSize(shared_names) + SizeOfHalf(fields, 1);
  if (shared_names == 0) needed += VarintSize(fields.size() / 2) + SizeOfHalf(fields, 0);
  if (needed > kMaxBytes && count_ > 0) return false;
  if (needed > capacity_) {
    MoveTo(std::max(needed, std::min(capacity_ + capacity_ / 2, kMaxBytes)));
  } else if (bytes_.use_count() > 1) {
    MoveTo(capacity_);
  }

  char* to = bytes_.get() + used_;
  to = WriteVarint(WriteVarint(WriteVarint(to, delay), id.sequence), shared_names);
  if (shared_names == 0) {
    std::shift_right(name_lists_.begin(), name_lists_.end(), 1);
    name_lists_[0] = static_cast<Offset>(to - bytes_.get());
    to = WriteHalf(WriteVarint(to, fields.size() / 2), fields, 0);
  }
  Store(OffsetSlot(count_++), static_cast<Offset>(used_));
  used_ = WriteHalf(to, fields, 1) - bytes_.get();
  ++live_count_;
  last_id_ = id;
  return true;
}

void StreamBlock::Remove(size_t index) {
  removed_[index] = true;
  removed_bytes_ += SizeAt(index);
  --live_count_;
  while (first_live_ < count_ && removed_[first_live_]) ++first_live_;
}

void StreamBlock::DropRemovedEnd() {
  while (removed_[count_ - 1]) {
    removed_bytes_ -= SizeAt(count_ - 1);
    used_ = StartOf(count_ - 1) - bytes_.get();
    removed_[--count_] = false;
  }
  name_lists_ = {};  // some may have lain in those records
  last_id_ = IdAt(count_ - 1);
}

void StreamBlock::Squeeze() {
  StreamBlock squeezed;
  squeezed.first_time_ = first_time_;
  std::vector<std::string_view> fields;
  for (size_t index = first_live_; index < count_; ++index) {
    if (!IsLive(index)) continue;
    const StreamRecord record = RecordAt(index);
    fields.clear();
    record.ForEachField([&](auto name, auto value) { fields.insert(fields.end(), {name, value}); });
    if (!squeezed.Append(record.id(), fields)) return;
  }
  squeezed.last_id_ = last_id_;
  squeezed.ShrinkToFit();
  *this = std::move(squeezed);
}

void StreamBlock::ShrinkToFit() {
  if (capacity_ - bytes_used() > capacity_ / 16) MoveTo(bytes_used());
}

void StreamBlock::MoveTo(size_t capacity) {
  auto moved = std::make_shared_for_overwrite<char[]>(capacity);
  if (count_ > 0) {
    const size_t offsets = count_ * sizeof(Offset);
    std::memcpy(moved.get(), bytes_.get(), used_);
    std::memcpy(moved.get() + capacity - offsets, OffsetSlot(count_ - 1), offsets);
  }
  bytes_ = std::move(moved);
  capacity_ = capacity;
}

void StreamBlock::Compact(Compactor& compactor) {
  const bool small = memory() <= kLargestSmallBlock;
  if (small && bytes_.use_count() == 1 && compactor.ShouldMove(bytes_.get())) MoveTo(capacity_);
}

}  // namespace keybell
