#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/memory.h"
#include "base/stripes.h"
#include "types/hash_table.h"

namespace keybell {

// A HashTable that owns its items, each of which is one block from Allocate.
template <typename Item>
class ElementTable : private HashTable<Item> {
  using Table = HashTable<Item>;

 public:
  explicit ElementTable(size_t expected) { Table::Reserve(expected); }
  ~ElementTable() {
    ReleaseInStripes(*this, [](Item* item) { Free(item); });
  }

  using Table::Compact;
  using Table::empty;
  using Table::Find;
  using Table::ForEach;
  using Table::Sample;
  using Table::Scan;
  using Table::size;
  size_t memory() const { return Table::memory() + item_memory_; }

  void Insert(uint64_t hash, Item* item) {
    item_memory_ += AllocatedSize(item);
    Table::Insert(hash, item);
  }
  // These two free `item`.
  void Erase(uint64_t hash, Item* item) {
    Table::Erase(hash, item);
    Release(item);
  }
  void Replace(uint64_t hash, Item* item, Item* replacement) {
    item_memory_ += AllocatedSize(replacement);
    Table::Replace(hash, item, replacement);
    Release(item);
  }

  // For an item that a compactor has moved outside Compact.
  void Moved(uint64_t hash, const Item* item, Item* moved) { Table::Replace(hash, item, moved); }

  // As Object::Prefetch. The memo is the name's hash.
  bool Prefetch(std::string_view name, int step, uint64_t& hash) const {
    if (step == 0) hash = HashBytes(name);
    return Table::Prefetch(hash, step);
  }

 private:
  void Release(Item* item) {
    item_memory_ -= AllocatedSize(item);
    Free(item);
  }

  size_t item_memory_ = 0;
};

}  // namespace keybell
