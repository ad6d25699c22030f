#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <utility>

#include "keyspace/commons.h"
#include "keyspace/entry_store.h"

namespace keybell {

class Database;

// The only way to change a key. Change it, then Commit with the event's name: notifications, WATCH,
// blocked clients and the removal of an emptied key all follow from that. A write that changes
// nothing commits nothing. A key has one handle at a time, for the length of one command.
class KeyHandle {
 public:
  // Word by word: a wider copy would stall on the fields, which have only just been written.
  KeyHandle(KeyHandle&& other) noexcept
      : commons_(other.commons_),
        store_(other.store_),
        db_(other.db_),
        key_(other.key_.data(), other.key_.size()),
        hash_(other.hash_),
        entry_(other.entry_),
        witness_(std::exchange(other.witness_, nullptr)),
        type_(other.type_),
        tentative_(std::exchange(other.tentative_, false)),
        late_remarks_(other.late_remarks_) {}
  KeyHandle& operator=(KeyHandle&&) = delete;
  ~KeyHandle() {
    if (tentative_ || witness_ != nullptr) [[unlikely]] {
      Close();
    }
  }

  // Whether the key exists.
  explicit operator bool() const { return entry_ != nullptr; }
  const Entry& entry() const { return *entry_; }
  int64_t deadline() const { return entry_ != nullptr ? entry_->deadline() : kNever; }

  // These give the key a new value and deadline, whatever it held.
  void Put(std::string_view string, int64_t deadline = kNever);
  void Put(OwnedValue value, int64_t deadline = kNever);
  // The same for a value from another key, which counts as a new key wherever it lands.
  void Receive(OwnedValue value, int64_t deadline);
  // For a value that `event` brings with a deadline that has passed. The key is deleted, if it
  // exists, and only feeds learn of the value and its expiry. It commits by itself.
  void PutOverdue(Event event, Type type, const Value& value, int64_t deadline);
  void PutOverdue(Event event, std::string_view string, int64_t deadline);

  // The rest need a key that exists.

  // Removes the key and hands over its value.
  OwnedValue Take();
  // kNever removes the deadline.
  void SetDeadline(int64_t deadline) { entry_ = store_->SetDeadline(entry_, deadline); }
  // For eviction's sake. Call them after the Commit, which can count as a use.
  void SetIdleSeconds(int64_t seconds) { commons_->access.SetIdleSeconds(*entry_, seconds); }
  void SetFrequency(int frequency) { commons_->access.SetFrequency(*entry_, frequency); }
  // Names an element that the next Commit concerns. The view must last until then.
  void Touched(std::string_view element) { commons_->observers.NoteElement(element); }

  struct Details {
    int64_t deadline;
    std::string_view other;
  };
  // If the value is now empty, the key is deleted too.
  void Commit(Event event) { Commit(event, {kNever, {}}); }
  void Commit(Event event, const Details& details);

  // These commit by themselves.
  void Delete(Event cause = Event::kDel) {
    ++commons_->edits;
    Remove(cause, kNever);
  }
  // Sets a deadline or, if that has passed, deletes the key.
  void ExpireAt(int64_t deadline);
  // Returns whether there was a deadline to remove.
  bool Persist();

 private:
  friend class Database;
  template <typename T>
  friend class Handle;

  enum class Replaced : uint8_t { kNothing, kSameType, kOtherType };

  KeyHandle(Commons& commons, EntryStore& store, int db, std::string_view key, uint64_t hash,
            Entry* entry)
      : commons_(&commons),
        store_(&store),
        db_(db),
        key_(key),
        hash_(hash),
        entry_(entry),
        witness_(commons.observers.WitnessFor(db, key, hash)),
        type_(entry != nullptr ? entry->type() : Type::kString) {}

  // Adds an empty value, which goes again unless there is a Commit.
  void CreateTentatively(Type type);
  void Close();
  void ShowReplacement() {
    if (witness_ != nullptr) [[unlikely]] {
      TellReplacement();
    }
  }
  void TellReplacement();
  void TellWitness(Event event, const Details& details);
  Replaced Install(Type type, const Value& value, int64_t deadline);
  void RemarkOn(Replaced replaced);
  void Announce(Event event, const Details& details = {kNever, {}});
  void Remove(Event event, int64_t deadline);

  Commons* commons_;
  EntryStore* store_;
  int db_;
  std::string_view key_;
  uint64_t hash_;
  Entry* entry_;
  Witness* witness_;
  Type type_;
  bool tentative_ = false;
  Replaced late_remarks_ = Replaced::kNothing;
};

// A KeyHandle that also gives the value as a `T`, to be edited in place.
template <typename T>
class Handle {
 public:
  // For Database. `open` gives the KeyHandle, which is thus never moved.
  template <std::invocable Open>
  explicit Handle(const Open& open) : key_(open()) {}
  Handle(Handle&& other) noexcept : key_(std::move(other.key())) { Follow(); }
  Handle& operator=(Handle&&) = delete;
  ~Handle() { key(); }

  explicit operator bool() const { return static_cast<bool>(key_); }
  T* operator->() { return &value_; }
  T& operator*() { return value_; }
  // True from EditOrCreate of a missing key until the first Commit.
  bool is_new() const { return key_.tentative_; }

  int64_t deadline() { return key().deadline(); }
  void Touched(std::string_view element) { key_.Touched(element); }
  void Commit(Event event) {
    key().Commit(event);
    Follow();
  }
  void Commit(Event event, const KeyHandle::Details& details) {
    key().Commit(event, details);
    Follow();
  }
  // For a command that has found the key missing and now knows that it will write.
  void Create() {
    key_.CreateTentatively(T::kType);
    Follow();
  }
  // For what concerns the key as a whole. This handle is spent afterwards.
  KeyHandle Untyped() && {
    KeyHandle untyped = std::move(key());
    key_.entry_ = nullptr;
    return untyped;
  }

 private:
  friend class Database;

  // False if the key holds another type.
  bool Begin(bool create) {
    if (create && !key_) key_.CreateTentatively(T::kType);
    if (key_ && key_.type_ != T::kType) return false;
    if constexpr (T::kType == Type::kString) key_.ShowReplacement();
    Follow();
    if (value_.value().boxed()) value_.value().object().Thaw();
    return true;
  }

  // Either half can move the entry, and then tells the other.
  KeyHandle& key() {
    if (key_) key_.entry_ = static_cast<Entry*>(value_.value().block());
    return key_;
  }
  void Follow() {
    if (!key_) return;
    Value value = key_.entry_->value(*key_.store_);
    if (key_.witness_ != nullptr) value.set_log(key_.witness_->element_log);
    value_ = T(value);
  }

  KeyHandle key_;
  T value_;
};

}  // namespace keybell
