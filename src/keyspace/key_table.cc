#include "keyspace/key_table.h"

#include <array>
#include <bit>
#include <vector>

#include "keyspace/slot_scans.h"

namespace keybell {
namespace {

// Slots are counted in groups, so that a sample need not add them all up.
constexpr int kGroupSize = 128;

// A set of slots that quickly finds its next member.
class SlotMarks {
 public:
  void Set(Slot slot, bool member) {
    const uint64_t bit = uint64_t{1} << (slot % 64);
    words_[slot / 64] = member ? words_[slot / 64] | bit : words_[slot / 64] & ~bit;
  }

  // kSlotCount if there is none.
  uint64_t FirstFrom(uint64_t slot) const {
    for (; slot < kSlotCount; slot = (slot / 64 + 1) * 64) {
      if (const uint64_t rest = words_[slot / 64] >> (slot % 64)) {
        return slot + std::countr_zero(rest);
      }
    }
    return kSlotCount;
  }

 private:
  std::array<uint64_t, kSlotCount / 64> words_{};
};

// Has `step` go on in the table of one of these slots, and returns the next cursor.
template <typename Step>
uint64_t StepThrough(const SlotMarks& slots, uint64_t cursor, const Step& step) {
  const uint64_t slot = slots.FirstFrom(cursor >> kCursorSlotShift);
  if (slot == kSlotCount) return 0;
  const uint64_t start = slot << kCursorSlotShift;
  if (const uint64_t next = step(slot, cursor > start ? cursor - start : 0)) return start + next;
  return slots.FirstFrom(slot + 1) % kSlotCount << kCursorSlotShift;
}

}  // namespace

struct KeyTable::Slots {
  alignas(64) std::array<HashTable<Entry>, kSlotCount> tables;
  std::array<size_t, kSlotCount> deadline_counts{};
  std::array<size_t, kSlotCount / kGroupSize> awake_in_group{};
  SlotSet dormant;
  SlotMarks occupied;
  SlotMarks occupied_and_awake;
  // These may be resizing, and no others are.
  std::vector<Slot> resizing;
  SlotSet in_resizing;
};

KeyTable::KeyTable(const std::optional<SlotSet>& dormant) {
  if (!dormant) return;
  slots_ = std::make_unique<Slots>();
  slots_->dormant = *dormant;
  tables_ = slots_->tables.data();
}

KeyTable::~KeyTable() = default;

size_t KeyTable::memory() const {
  if (!divided()) return whole_.memory();
  size_t bytes = sizeof(Slots);
  for (const HashTable<Entry>& table : slots_->tables) bytes += table.memory();
  return bytes;
}

void KeyTable::Reserve(size_t count) {
  if (!divided()) whole_.Reserve(count);
}

inline void KeyTable::AfterChangeOf(Slot slot, int change) {
  const HashTable<Entry>& table = tables_[slot];
  const bool dormant = slots_->dormant[slot];
  divided_size_ += change;
  (dormant ? dormant_size_ : slots_->awake_in_group[slot / kGroupSize]) += change;
  if (table.size() <= 1) {
    slots_->occupied.Set(slot, !table.empty());
    slots_->occupied_and_awake.Set(slot, !table.empty() && !dormant);
  }
  if (table.resizing() && !slots_->in_resizing[slot]) {
    slots_->in_resizing[slot] = true;
    slots_->resizing.push_back(slot);
  }
}

void KeyTable::InsertInSlot(uint64_t hash, Entry* entry, size_t spare_memory) {
  const Slot slot = SlotOf(entry->key());
  tables_[slot].Insert(hash, entry, spare_memory);
  AfterChangeOf(slot, +1);
}

void KeyTable::EraseInSlot(uint64_t hash, const Entry* entry) {
  const Slot slot = SlotOf(entry->key());
  tables_[slot].Erase(hash, entry);
  AfterChangeOf(slot, -1);
}

uint64_t KeyTable::ScanSlots(uint64_t cursor, bool only_awake,
                             FunctionRef<void(Entry*)> visit) const {
  return StepThrough(only_awake ? slots_->occupied_and_awake : slots_->occupied, cursor,
                     [&](uint64_t slot, uint64_t at) { return tables_[slot].Scan(at, visit); });
}

uint64_t KeyTable::Compact(Compactor& compactor, uint64_t cursor,
                           FunctionRef<Entry*(Entry*)> move) {
  if (!divided()) return whole_.Compact(compactor, cursor, move);
  return StepThrough(slots_->occupied, cursor, [&](uint64_t slot, uint64_t at) {
    return tables_[slot].Compact(compactor, at, move);
  });
}

Entry* KeyTable::SampleAwake(Random& random) const {
  if (!divided()) return whole_.Sample(random);
  if (awake_size() == 0) return nullptr;
  size_t rank = random.Below(awake_size());
  size_t group = 0;
  while (rank >= slots_->awake_in_group[group]) rank -= slots_->awake_in_group[group++];
  for (uint64_t slot = group * kGroupSize;; ++slot) {
    slot = slots_->occupied_and_awake.FirstFrom(slot);
    if (rank < tables_[slot].size()) return tables_[slot].Sample(random);
    rank -= tables_[slot].size();
  }
}

bool KeyTable::ContinueResize() {
  if (divided() ? slots_->resizing.empty() : !whole_.resizing()) return false;
  const Slot slot = divided() ? slots_->resizing.back() : 0;
  if (HashTable<Entry>& table = OfSlot(slot); table.resizing()) {
    table.ContinueResize();
  } else {
    slots_->in_resizing[slot] = false;
    slots_->resizing.pop_back();
  }
  return true;
}

void KeyTable::SetDormant(const SlotSet& dormant) {
  for (Slot slot = 0; slot < kSlotCount; ++slot) {
    if (dormant[slot] == slots_->dormant[slot] || tables_[slot].empty()) continue;
    const int sign = dormant[slot] ? +1 : -1;
    dormant_size_ += sign * tables_[slot].size();
    dormant_deadline_count_ += sign * slots_->deadline_counts[slot];
    slots_->awake_in_group[slot / kGroupSize] -= sign * tables_[slot].size();
    slots_->occupied_and_awake.Set(slot, !dormant[slot]);
  }
  slots_->dormant = dormant;
}

bool KeyTable::InDormantSlot(const Entry& entry) const {
  return slots_->dormant[SlotOf(entry.key())];
}

void KeyTable::CountDeadlineInSlot(const Entry& entry, int change) {
  const Slot slot = SlotOf(entry.key());
  slots_->deadline_counts[slot] += change;
  if (slots_->dormant[slot]) dormant_deadline_count_ += change;
}

}  // namespace keybell
