#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/function_ref.h"
#include "base/random.h"
#include "types/hash_table.h"

namespace keybell {

// The names of keys that have been read, each with the numbers of its readers. Names and readers do
// not count as data, so reading evicts nothing.
class ReadKeys {
 public:
  using Keep = FunctionRef<bool(uint64_t reader)>;

  ReadKeys();
  ReadKeys(const ReadKeys&) = delete;
  ReadKeys& operator=(const ReadKeys&) = delete;
  ~ReadKeys();

  size_t size() const { return table_.size(); }
  // The pairs of a key and a reader.
  size_t pairs() const { return pairs_; }
  size_t memory() const { return table_.memory() + record_memory_; }

  bool Has(std::string_view key) const;
  // Valid until that key changes. There must be one.
  std::string_view AnyKey(Random& random) const;

  // False if the pair was there already.
  bool Add(std::string_view key, uint64_t reader);
  // Shows `keep` each reader of the key, and drops those that it turns down.
  void Filter(std::string_view key, Keep keep);
  // The same for a few keys at a time; see HashTable::Scan.
  uint64_t FilterSome(uint64_t cursor, Keep keep);

 private:
  struct Record;

  Record* Make(std::string_view key, uint32_t capacity);
  Record* Resize(Record* record, uint64_t hash, uint32_t capacity);
  void Release(Record* record);
  void FilterRecord(Record* record, uint64_t hash, Keep keep);

  HashTable<Record> table_;
  size_t pairs_ = 0;
  size_t record_memory_ = 0;
};

}  // namespace keybell
