#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "base/function_ref.h"
#include "keyspace/entry.h"
#include "keyspace/slots.h"
#include "types/hash_table.h"

namespace keybell {

// Finds a database's entries: one HashTable on a single server, and one for each slot in a cluster.
// Methods with the names of HashTable's keep its contracts. Only those that say "awake" leave out
// the keys of dormant slots.
class KeyTable {
 public:
  // With a set of dormant slots, even an empty one, it is divided by slot.
  explicit KeyTable(const std::optional<SlotSet>& dormant);
  ~KeyTable();

  size_t size() const { return whole_.size() + divided_size_; }
  size_t awake_size() const { return size() - dormant_size_; }
  size_t memory() const;

  // An undivided table has everything in slot 0.
  Slot SlotFor(std::string_view key) const { return divided() ? SlotOf(key) : 0; }
  // To count, scan and prefetch. Changes must go through the KeyTable.
  HashTable<Entry>& OfSlot(Slot slot) { return divided() ? tables_[slot] : whole_; }
  [[gnu::always_inline]] const HashTable<Entry>& For(std::string_view key) const {
    if (divided()) [[unlikely]] {
      return tables_[SlotOf(key)];
    }
    return whole_;
  }

  [[gnu::always_inline]] Entry* Find(std::string_view key, uint64_t hash) const {
    return For(key).Find(key, hash);
  }
  Entry* Find(std::string_view key) const { return Find(key, HashBytes(key)); }

  void Insert(uint64_t hash, Entry* entry, size_t spare_memory) {
    divided() ? InsertInSlot(hash, entry, spare_memory) : whole_.Insert(hash, entry, spare_memory);
  }
  // It reads the entry's key.
  void Erase(uint64_t hash, const Entry* entry) {
    divided() ? EraseInSlot(hash, entry) : whole_.Erase(hash, entry);
  }
  void Replace(uint64_t hash, const Entry* entry, Entry* moved) {
    OfSlot(SlotFor(moved->key())).Replace(hash, entry, moved);
  }
  // Does nothing if it is divided, since the keys may be in any slots.
  void Reserve(size_t count);

  template <typename Visit>
  uint64_t Scan(uint64_t cursor, const Visit& visit) const {
    return divided() ? ScanSlots(cursor, false, visit) : whole_.Scan(cursor, visit);
  }
  template <typename Visit>
  uint64_t ScanAwake(uint64_t cursor, const Visit& visit) const {
    return divided() ? ScanSlots(cursor, true, visit) : whole_.Scan(cursor, visit);
  }
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    uint64_t cursor = 0;
    do {
      cursor = Scan(cursor, visit);
    } while (cursor != 0);
  }
  uint64_t Compact(Compactor& compactor, uint64_t cursor, FunctionRef<Entry*(Entry*)> move);
  Entry* SampleAwake(Random& random) const;

  // Takes one step of a resize that is under way. False if there is none.
  bool ContinueResize();

  // Only if it is divided.
  void SetDormant(const SlotSet& dormant);
  bool IsDormant(const Entry& entry) const { return dormant_size_ > 0 && InDormantSlot(entry); }

  // Keeps count, by slot, of the keys that have a deadline.
  void CountDeadline(const Entry& entry, int change) {
    if (divided()) [[unlikely]] {
      CountDeadlineInSlot(entry, change);
    }
  }
  size_t dormant_deadline_count() const { return dormant_deadline_count_; }

 private:
  struct Slots;

  bool divided() const { return tables_ != nullptr; }
  void InsertInSlot(uint64_t hash, Entry* entry, size_t spare_memory);
  void EraseInSlot(uint64_t hash, const Entry* entry);
  void AfterChangeOf(Slot slot, int change);
  uint64_t ScanSlots(uint64_t cursor, bool only_awake, FunctionRef<void(Entry*)> visit) const;
  bool InDormantSlot(const Entry& entry) const;
  void CountDeadlineInSlot(const Entry& entry, int change);

  HashTable<Entry>* tables_ = nullptr;  // in slots_
  HashTable<Entry> whole_;              // empty if it is divided
  size_t divided_size_ = 0;
  size_t dormant_size_ = 0;
  size_t dormant_deadline_count_ = 0;
  std::unique_ptr<Slots> slots_;
};

}  // namespace keybell
