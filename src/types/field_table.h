#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "types/boxed_hash.h"
#include "types/deadline_heap.h"
#include "types/element_table.h"

namespace keybell {

// A hash of any size: a block for each field, and a heap of those that have a deadline.
class FieldTable final : public BoxedHash {
 public:
  explicit FieldTable(size_t expected);
  ~FieldTable() override;

  size_t size() const override { return items_.size(); }
  std::optional<Field> Find(std::string_view name) const override;
  uint64_t Scan(uint64_t cursor, FunctionRef<void(const Field&)> visit) const override;
  Field Sample(Random& random) const override;
  size_t CountDue(int64_t through) const override { return deadlines_.CountDue(through); }
  bool AllDue(int64_t through) const override {
    return deadlines_.size() == size() && deadlines_.AllDue(through);
  }

  PutOutcome Put(const Field& field) override;
  bool SetDeadline(std::string_view name, int64_t deadline) override;
  bool Erase(std::string_view name) override;

  std::unique_ptr<Object> Clone() const override;
  size_t memory() const override { return sizeof(*this) + items_.memory() + deadlines_.memory(); }
  std::string_view encoding() const override { return "hashtable"; }
  bool Prefetch(std::string_view element, int step, uint64_t& memo) const override;
  bool Compact(Compactor& compactor, CompactionCursor& cursor) override;
  bool relocatable() const override { return true; }
  int64_t next_deadline() const override { return deadlines_.earliest(); }
  std::vector<std::string> RemoveDue(int64_t through, size_t limit, ElementLog* log) override;

 private:
  class Item;

  Field FieldOf(const Item& item) const;
  void Schedule(uint32_t old_place, Item* item, int64_t deadline);
  void Rewrite(uint64_t hash, Item* item, const Field& field);
  void Remove(uint64_t hash, Item* item);

  ElementTable<Item> items_;
  DeadlineHeap<Item> deadlines_;
};

}  // namespace keybell
