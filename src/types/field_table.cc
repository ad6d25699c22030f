#include "types/field_table.h"

#include <array>
#include <span>
#include <utility>

#include "base/compactor.h"
#include "base/varint.h"

namespace keybell {

// One block:
//
//   head    a varint: twice the name's size, plus one if there is a place
//   place   4 bytes, in the heap of deadlines; only a field that has had a deadline has them
//   name
//   value   a packed string
class FieldTable::Item {
 public:
  static constexpr uint32_t kNoPlace = DeadlineHeap<Item>::kNoPlace;

  // The place is left unset.
  static Item* Create(const Field& field) {
    const size_t timed = field.deadline != kNever ? 1 : 0;
    const size_t head = 2 * field.name.size() + timed;
    const size_t place_size = timed * sizeof(uint32_t);
    void* block =
        Allocate(VarintSize(head) + place_size + field.name.size() + PackedSize(field.value));
    char* name = WriteVarint(static_cast<char*>(block), head) + place_size;
    WritePacked(CopyTo(name, field.name), field.value);
    return static_cast<Item*>(block);
  }

  std::string_view key() const {
    const char* at = bytes();
    const size_t head = ReadVarint(at);
    return {at + head % 2 * sizeof(uint32_t), head / 2};
  }
  std::string_view value() const {
    const char* at = key().end();
    return ReadPacked(at);
  }
  char* value_data() { return const_cast<char*>(value().data()); }

  bool has_place() const { return (*bytes() & 1) != 0; }
  bool CanHave(int64_t deadline) const { return deadline == kNever || has_place(); }
  uint32_t place() const { return has_place() ? Load<uint32_t>(place_data()) : kNoPlace; }
  void set_place(uint32_t place) { Store(const_cast<char*>(place_data()), place); }

 private:
  const char* bytes() const { return reinterpret_cast<const char*>(this); }
  const char* place_data() const { return key().data() - sizeof(uint32_t); }
};

FieldTable::FieldTable(size_t expected) : items_(expected) {}
FieldTable::~FieldTable() = default;

inline Field FieldTable::FieldOf(const Item& item) const {
  const uint32_t place = item.place();
  const int64_t deadline = place == Item::kNoPlace ? kNever : deadlines_.deadline_at(place);
  return {item.key(), item.value(), deadline};
}

std::optional<Field> FieldTable::Find(std::string_view name) const {
  const Item* item = items_.Find(name);
  return item != nullptr ? std::optional(FieldOf(*item)) : std::nullopt;
}

uint64_t FieldTable::Scan(uint64_t cursor, FunctionRef<void(const Field&)> visit) const {
  if (deadlines_.empty()) {
    return items_.Scan(cursor, [&](const Item* item) { visit(FieldOf(*item)); });
  }
  // Deadlines lie all over the heap. Fetching several before the visits overlaps the cache misses.
  std::array<Field, 16> fields;
  size_t count = 0;
  const auto visit_fetched = [&] {
    for (const Field& field : std::span(fields).first(std::exchange(count, 0))) visit(field);
  };
  cursor = items_.Scan(cursor, [&](const Item* item) {
    fields[count++] = FieldOf(*item);
    if (count == fields.size()) visit_fetched();
  });
  visit_fetched();
  return cursor;
}

Field FieldTable::Sample(Random& random) const { return FieldOf(*items_.Sample(random)); }

// Brings the heap up to date with a field that was at `old_place` and is now `item`.
inline void FieldTable::Schedule(uint32_t old_place, Item* item, int64_t deadline) {
  if (old_place == Item::kNoPlace) {
    if (deadline != kNever) deadlines_.Insert(item, deadline);
  } else if (deadline != kNever) {
    deadlines_.Update(old_place, item, deadline);
  } else {
    deadlines_.Remove(old_place);
    if (item->has_place()) item->set_place(Item::kNoPlace);
  }
}

// `field` may lie in `item`.
void FieldTable::Rewrite(uint64_t hash, Item* item, const Field& field) {
  Item* rewritten = Item::Create(field);
  Schedule(item->place(), rewritten, field.deadline);
  items_.Replace(hash, item, rewritten);
}

PutOutcome FieldTable::Put(const Field& field) {
  const uint64_t hash = HashBytes(field.name);
  Item* item = items_.Find(field.name, hash);
  if (item == nullptr) {
    item = Item::Create(field);
    Schedule(Item::kNoPlace, item, field.deadline);
    items_.Insert(hash, item);
    return PutOutcome::kAdded;
  }
  if (item->value().size() == field.value.size() && item->CanHave(field.deadline)) {
    CopyTo(item->value_data(), field.value);
    Schedule(item->place(), item, field.deadline);
  } else {
    Rewrite(hash, item, field);
  }
  return PutOutcome::kReplaced;
}

bool FieldTable::SetDeadline(std::string_view name, int64_t deadline) {
  const uint64_t hash = HashBytes(name);
  Item* item = items_.Find(name, hash);
  if (item->CanHave(deadline)) {
    Schedule(item->place(), item, deadline);
  } else {
    Rewrite(hash, item, {name, item->value(), deadline});
  }
  return true;
}

void FieldTable::Remove(uint64_t hash, Item* item) {
  Schedule(item->place(), item, kNever);
  items_.Erase(hash, item);
}

bool FieldTable::Erase(std::string_view name) {
  const uint64_t hash = HashBytes(name);
  Item* item = items_.Find(name, hash);
  if (item != nullptr) Remove(hash, item);
  return item != nullptr;
}

std::vector<std::string> FieldTable::RemoveDue(int64_t through, size_t limit, ElementLog* log) {
  std::vector<std::string> names;
  while (names.size() < limit && !deadlines_.empty() && deadlines_.earliest() <= through) {
    Item* item = deadlines_.earliest_item();
    if (log != nullptr) log->Removed(item->key(), FieldOf(*item).value);
    Remove(HashBytes(names.emplace_back(item->key())), item);
  }
  return names;
}

std::unique_ptr<Object> FieldTable::Clone() const {
  auto copy = std::make_unique<FieldTable>(size());
  items_.ForEach([&](const Item* item) { copy->Put(FieldOf(*item)); });
  return copy;
}

bool FieldTable::Prefetch(std::string_view element, int step, uint64_t& memo) const {
  return items_.Prefetch(element, step, memo);
}

bool FieldTable::Compact(Compactor& compactor, CompactionCursor& cursor) {
  if (cursor.minor == 0) deadlines_.Compact(compactor);
  cursor.minor = items_.Compact(compactor, cursor.minor, [&](Item* item) {
    Item* moved = compactor.Move(item);
    if (moved != item) Schedule(moved->place(), moved, FieldOf(*moved).deadline);
    return moved;
  });
  return cursor.minor != 0;
}

}  // namespace keybell
