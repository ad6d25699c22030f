#include "events/read_keys.h"

#include <algorithm>
#include <new>
#include <span>
#include <vector>

#include "base/memory.h"

namespace keybell {

// One block: this header, room for the readers, which are in order, and the key.
struct ReadKeys::Record {
  std::span<uint64_t> readers() { return {reinterpret_cast<uint64_t*>(this + 1), count}; }
  size_t key_offset() const { return sizeof(Record) + capacity * sizeof(uint64_t); }
  size_t memory() const { return SizeClassOf(key_offset() + key_size); }
  std::string_view key() const {
    return {reinterpret_cast<const char*>(this) + key_offset(), key_size};
  }

  size_t key_size;
  uint32_t capacity;
  uint32_t count;
};

ReadKeys::ReadKeys() = default;

ReadKeys::~ReadKeys() {
  table_.ForEach([this](Record* record) { Release(record); });
}

ReadKeys::Record* ReadKeys::Make(std::string_view key, uint32_t capacity) {
  const Record header{key.size(), capacity, 0};
  auto* block = static_cast<char*>(AllocateBuffer(header.memory()));
  std::ranges::copy(key, block + header.key_offset());
  record_memory_ += header.memory();
  return new (block) Record(header);
}

ReadKeys::Record* ReadKeys::Resize(Record* record, uint64_t hash, uint32_t capacity) {
  Record* resized = Make(record->key(), capacity);
  resized->count = record->count;
  std::ranges::copy(record->readers(), resized->readers().begin());
  table_.Replace(hash, record, resized);
  Release(record);
  return resized;
}

void ReadKeys::Release(Record* record) {
  record_memory_ -= record->memory();
  FreeBuffer(record);
}

bool ReadKeys::Has(std::string_view key) const { return table_.Find(key) != nullptr; }

std::string_view ReadKeys::AnyKey(Random& random) const { return table_.Sample(random)->key(); }

bool ReadKeys::Add(std::string_view key, uint64_t reader) {
  const uint64_t hash = HashBytes(key);
  Record* record = table_.Find(key, hash);
  if (record == nullptr) {
    record = Make(key, 1);
    table_.Insert(hash, record);
  }
  const std::span<uint64_t> before = record->readers();
  const size_t place = std::ranges::lower_bound(before, reader) - before.begin();
  if (place < before.size() && before[place] == reader) return false;

  if (record->count == record->capacity) record = Resize(record, hash, 2 * record->capacity);
  ++record->count;
  const std::span<uint64_t> later = record->readers().subspan(place);
  std::shift_right(later.begin(), later.end(), 1);
  later.front() = reader;
  ++pairs_;
  return true;
}

void ReadKeys::Filter(std::string_view key, Keep keep) {
  if (table_.empty()) return;
  const uint64_t hash = HashBytes(key);
  if (Record* record = table_.Find(key, hash)) FilterRecord(record, hash, keep);
}

uint64_t ReadKeys::FilterSome(uint64_t cursor, Keep keep) {
  std::vector<Record*> records;
  cursor = table_.Scan(cursor, [&records](Record* record) { records.push_back(record); });
  for (Record* record : records) FilterRecord(record, HashBytes(record->key()), keep);
  return cursor;
}

void ReadKeys::FilterRecord(Record* record, uint64_t hash, Keep keep) {
  const std::span<uint64_t> readers = record->readers();
  record->count = 0;
  for (const uint64_t reader : readers) {
    if (keep(reader)) readers[record->count++] = reader;
  }
  pairs_ -= readers.size() - record->count;
  if (record->count == 0) {
    table_.Erase(hash, record);
    Release(record);
    if (table_.empty()) table_.Clear();
  } else if (record->count <= record->capacity / 4) {
    Resize(record, hash, record->count);
  }
}

}  // namespace keybell
