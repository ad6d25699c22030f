#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "base/varint.h"
#include "types/stream_id.h"

namespace keybell {

class Compactor;

// A record's fields: name, value, name, value, ...
using FieldList = std::span<const std::string_view>;

// A view of a stored record, valid until its stream changes.
class StreamRecord {
 public:
  StreamId id() const { return id_; }
  size_t field_count() const { return field_count_; }

  // Calls `visit(name, value)`.
  template <typename Visit>
  void ForEachField(const Visit& visit) const {
    const char* names = names_;
    const char* values = values_;
    for (size_t i = 0; i < field_count_; ++i) visit(ReadPacked(names), ReadPacked(values));
  }

 private:
  friend class StreamBlock;

  StreamId id_;
  size_t field_count_;
  const char* names_;
  const char* values_;
};

// Consecutive records, packed. Copies share the bytes until one of them appends; removing a record
// only marks it, outside the bytes.
//
// Records fill the bytes from the front, and their 16-bit offsets from the back. A record is:
//   its time, less the block's first     varint
//   its sequence                         varint
//   the offset of its names              varint; 0 if they come next
//   [the number of names, the names]
//   the values
class StreamBlock {
 public:
  static constexpr size_t kMaxRecords = 100;
  // Only a block of one record is larger.
  static constexpr size_t kMaxBytes = 16 * kKiB;

  StreamBlock() = default;
  // Room for `expected_bytes` is set aside at once.
  StreamBlock(StreamId id, FieldList fields, size_t expected_bytes);

  // The last ID, even if its record has been removed.
  StreamId key() const { return last_id_; }
  // Indexes run to end(), and include removed records.
  size_t end() const { return count_; }
  size_t first_live() const { return first_live_; }
  size_t live_count() const { return live_count_; }
  bool IsLive(size_t index) const { return !removed_[index]; }

  size_t bytes_used() const { return used_ + count_ * sizeof(Offset); }
  size_t live_bytes() const { return bytes_used() - removed_bytes_; }
  size_t SizeAt(size_t index) const {
    const char* end = index + 1 < count_ ? StartOf(index + 1) : bytes_.get() + used_;
    return end - StartOf(index) + sizeof(Offset);
  }
  size_t memory() const { return kSharingOverhead + capacity_; }

  StreamId IdAt(size_t index) const {
    const char* at = StartOf(index);
    return ReadId(at);
  }
  StreamRecord RecordAt(size_t index) const;
  // The first index whose ID is not below `id`, or first_live() if that is later.
  size_t LowerBound(StreamId id) const;

  // False if the block is full. `id` must be above key().
  bool Append(StreamId id, FieldList fields);
  void Remove(size_t index);
  // Forgets the removed records at the end, so that their IDs can be used again.
  void DropRemovedEnd();
  // Gives up the room of the removed records. It must have a live one.
  void Squeeze();
  // For a block that will grow no more.
  void ShrinkToFit();
  void Compact(Compactor& compactor);

 private:
  using Offset = uint16_t;
  static constexpr size_t kSharingOverhead = 32;

  char* OffsetSlot(size_t index) const {
    return bytes_.get() + capacity_ - (index + 1) * sizeof(Offset);
  }
  const char* StartOf(size_t index) const { return bytes_.get() + Load<Offset>(OffsetSlot(index)); }
  StreamId ReadId(const char*& at) const { return {first_time_ + ReadVarint(at), ReadVarint(at)}; }
  Offset FindNames(FieldList fields) const;
  void MoveTo(size_t capacity);

  std::shared_ptr<char[]> bytes_;
  StreamId last_id_;
  uint64_t first_time_ = 0;
  size_t capacity_ = 0;
  size_t used_ = 0;  // by records
  std::bitset<kMaxRecords> removed_;
  // The latest lists of names, which new records can share; 0 is none.
  std::array<Offset, 6> name_lists_ = {};
  size_t removed_bytes_ = 0;
  uint8_t count_ = 0;
  uint8_t live_count_ = 0;
  uint8_t first_live_ = 0;
};

}  // namespace keybell
