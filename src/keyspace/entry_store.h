#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "keyspace/commons.h"
#include "keyspace/deadline_index.h"
#include "keyspace/entry.h"
#include "keyspace/key_table.h"

namespace keybell {

// Owns the entries of one database, and keeps its table and its deadline index in step. It tells
// nobody what it does: that is for the write handle. Whatever reshapes an entry may move it.
class EntryStore final : public ValueHome {
 public:
  // Values that hold this much are freed off the command thread.
  static constexpr size_t kLargeValue = 256 * kKiB;

  explicit EntryStore(Commons& commons) : table_(commons.dormant), commons_(commons) {}
  EntryStore(const EntryStore&) = delete;
  EntryStore& operator=(const EntryStore&) = delete;
  ~EntryStore();

  KeyTable& table() { return table_; }
  DeadlineIndex& deadlines() { return deadlines_; }

  // Of keys, not elements.
  size_t deadline_count() const { return deadline_count_; }
  size_t awake_deadline_count() const { return deadline_count_ - table_.dormant_deadline_count(); }
  size_t keys_with_element_deadlines() const { return keys_with_element_deadlines_; }
  int64_t mean_deadline() const {
    return deadline_count_ == 0 ? 0 : static_cast<int64_t>(deadline_sum_ / deadline_count_);
  }

  // These two copy a packed value, and take over a boxed one's Object.
  Entry* Add(std::string_view key, uint64_t hash, Type type, const Value& value, int64_t deadline);
  Entry* Overwrite(Entry* entry, Type type, const Value& value, int64_t deadline);
  // Also needed when an element's deadline has changed.
  Entry* SetDeadline(Entry* entry, int64_t deadline);

  // As DeadlineIndex::TakeDue, but entries of dormant slots are set aside until those wake.
  std::span<Entry*> TakeDue(int64_t now, std::span<Entry*> room);
  void SetDormant(const SlotSet& dormant);

  // A pass takes each entry that exists now exactly once, in any order, and none that is added
  // later. It must have taken them all before the next begins.
  void BeginPass() { pass_ = !pass_; }
  bool AwaitsPass(const Entry& entry) const { return entry.pass() != pass_; }
  void Take(const Entry& entry) const { entry.set_pass(pass_); }

  void Unlink(Entry& entry, uint64_t hash);
  // Frees an unlinked entry and its value.
  void Destroy(Entry* entry);

  char* Resize(void*& block, size_t size, size_t keep, bool boxed) override;
  void Discard(std::unique_ptr<Object> object) override;

 private:
  Entry* Reshape(Entry* entry, Entry::Shape shape, size_t keep);
  void StartTimer(Entry& entry, int64_t deadline, bool indexed);
  void StopTimer(Entry& entry);
  void CountDeadline(const Entry& entry, int64_t deadline);
  void CountElementDeadlines(Entry& entry, bool any);

  KeyTable table_;
  Commons& commons_;
  DeadlineIndex deadlines_;
  bool pass_ = false;
  size_t deadline_count_ = 0;
  size_t keys_with_element_deadlines_ = 0;
  __int128_t deadline_sum_ = 0;
};

}  // namespace keybell
