#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "base/function_ref.h"
#include "base/result.h"
#include "keyspace/commons.h"
#include "keyspace/entry_store.h"
#include "keyspace/write_handle.h"

namespace keybell {

inline constexpr std::string_view kWrongType =
    "WRONGTYPE Operation against a key holding the wrong kind of value";

// One numbered set of keys. Every lookup first expires what is overdue, or else hides it. What a
// lookup returns is valid until that key changes.
class Database {
 public:
  Database(Commons& commons, int index)
      : commons_(commons), store_(std::make_shared<EntryStore>(commons)), index_(index) {}

  int index() const { return index_; }
  size_t size() const { return store_->table().size(); }
  // Without the keys of dormant slots.
  size_t awake_size() const { return store_->table().awake_size(); }
  bool IsDormant(std::string_view key) const {
    return commons_.dormant && (*commons_.dormant)[SlotOf(key)];
  }
  // Unix milliseconds. It stands still while a command runs.
  int64_t now() const { return commons_.now; }
  // Whether setting this deadline means deleting at once. Ask this; do not compare with now().
  bool HasPassed(int64_t deadline) const { return commons_.HasPassed(deadline); }
  // An entry can still hold fields with an earlier deadline than this, which must not be shown.
  // Read sees to that.
  int64_t hidden_before() const {
    return commons_.overdue == Overdue::kHide ? commons_.now : INT64_MIN;
  }

  // A read of a value: it counts as a hit or a miss, and as a use of the key.
  [[gnu::always_inline]] const Entry* Find(std::string_view key) {
    Entry* entry = Counted(key, Live(key, HashBytes(key)));
    if (entry != nullptr) commons_.access.Used(*entry);
    return entry;
  }
  // A read about a key, such as of its type: a hit or a miss, but no use.
  const Entry* Inspect(std::string_view key);
  // Counts as nothing.
  const Entry* Peek(std::string_view key);

  // Empty if the key is missing; an error if it holds another type.
  template <typename T>
  [[gnu::always_inline]] Result<std::optional<const T>> Read(std::string_view key) {
    const Entry* entry = Find(key);
    if (entry == nullptr) return std::optional<const T>();
    if (entry->type() != T::kType) return Error(kWrongType);
    if constexpr (T::kType == Type::kHash) {
      return std::optional<const T>(std::in_place, entry->value(), hidden_before());
    } else {
      return std::optional<const T>(entry->value());
    }
  }

  // For a key of any type, or a missing one. `key` must outlive the handle. What is overdue in it
  // expires, even while reads only hide that.
  KeyHandle Open(std::string_view key);

  template <typename T>
  [[gnu::always_inline]] Result<Handle<T>> Edit(std::string_view key) {
    return OpenAs<T>(key, false);
  }
  // A missing key gets an empty value, which stays only if there is a Commit.
  template <typename T>
  [[gnu::always_inline]] Result<Handle<T>> EditOrCreate(std::string_view key) {
    return OpenAs<T>(key, true);
  }

  // Ends a *STORE command: the result replaces the key or, if it is empty, deletes it.
  void StoreResult(std::string_view key, OwnedValue result, Event event);

  // See HashTable::Scan. Overdue and dormant keys are passed over.
  uint64_t Scan(uint64_t cursor, FunctionRef<void(const Entry&)> visit) const;
  const Entry* RandomEntry(Random& random);
  // Whether the key is there, overdue or not.
  bool Holds(std::string_view key) const { return store_->table().Find(key) != nullptr; }

  // With `wait`, the memory is free on return.
  void Flush(bool wait);
  void SwapWith(Database& other);

  // Expires the keys and elements of a few entries that are due at the earliest time, which must be
  // before now.
  void ExpireEarliest();
  void Evict(Entry& entry);

  // For jobs, figures and prefetching. Commands go through the lookups above.
  EntryStore& store() const { return *store_; }
  // Keeps the present keys alive through a flush.
  std::shared_ptr<EntryStore> ShareStore() const { return store_; }

 private:
  enum class Purpose : uint8_t { kRead, kWrite };

  [[gnu::always_inline]] Entry* Live(std::string_view key, uint64_t hash,
                                     Purpose purpose = Purpose::kRead) {
    Entry* entry = store_->table().Find(key, hash);
    if (entry != nullptr && entry->has_timer() && entry->due() < commons_.now) [[unlikely]] {
      return MeetOverdue(*entry, hash, purpose);
    }
    return entry;
  }
  template <typename T>
  [[gnu::always_inline]] Result<Handle<T>> OpenAs(std::string_view key, bool create) {
    Result<Handle<T>> handle(std::in_place, [this, key] { return Open(key); });
    if (!handle->Begin(create)) [[unlikely]] {
      handle.Fail(Error(kWrongType));
    }
    return handle;
  }
  Entry* Counted(std::string_view key, Entry* entry) {
    if (entry == nullptr) {
      CountMiss(key);
    } else {
      ++commons_.stats.hits;
    }
    return entry;
  }
  void CountMiss(std::string_view key);
  KeyHandle HandleFor(std::string_view key, uint64_t hash, Entry* entry);
  Entry* MeetOverdue(Entry& entry, uint64_t hash, Purpose purpose);
  Entry* Expire(Entry& entry, uint64_t hash, int64_t through, size_t max_elements);
  void RecordLateness(int64_t deadline);

  Commons& commons_;
  std::shared_ptr<EntryStore> store_;
  int index_;
};

}  // namespace keybell
