#include "keyspace/database.h"

#include <array>
#include <string>

#include "types/boxed_hash.h"

namespace keybell {

const Entry* Database::Inspect(std::string_view key) {
  return Counted(key, Live(key, HashBytes(key)));
}

const Entry* Database::Peek(std::string_view key) { return Live(key, HashBytes(key)); }

void Database::CountMiss(std::string_view key) {
  ++commons_.stats.misses;
  commons_.observers.AfterChange(Event::kKeymiss, Type::kString, index_, key);
}

inline KeyHandle Database::HandleFor(std::string_view key, uint64_t hash, Entry* entry) {
  if (entry != nullptr) commons_.observers.BeforeChange(*this, *entry);
  return {commons_, *store_, index_, key, hash, entry};
}

KeyHandle Database::Open(std::string_view key) {
  const uint64_t hash = HashBytes(key);
  Entry* entry = Live(key, hash, Purpose::kWrite);
  if (entry != nullptr) commons_.access.Used(*entry);
  return HandleFor(key, hash, entry);
}

void Database::StoreResult(std::string_view key, OwnedValue result, Event event) {
  KeyHandle target = Open(key);
  if (!IsVacant(result.type(), result.value())) {
    target.Put(std::move(result));
    target.Commit(event);
  } else if (target) {
    target.Delete();
  }
}

uint64_t Database::Scan(uint64_t cursor, FunctionRef<void(const Entry&)> visit) const {
  return store_->table().ScanAwake(cursor, [&](const Entry* entry) {
    if (entry->deadline() >= commons_.now) visit(*entry);
  });
}

const Entry* Database::RandomEntry(Random& random) {
  // Keys that are only hidden would be drawn for ever.
  const size_t tries = commons_.overdue == Overdue::kHide ? 1000 : SIZE_MAX;
  for (size_t i = 0; i < tries && awake_size() > 0; ++i) {
    if (const Entry* live = Peek(store_->table().SampleAwake(random)->key())) return live;
  }
  return nullptr;
}

void Database::Flush(bool wait) {
  ++commons_.edits;
  commons_.observers.BeforeFlush(*this);
  if (size() > 0) {
    auto flushed = std::exchange(store_, std::make_shared<EntryStore>(commons_));
    if (!wait) commons_.disposer.Dispose(std::move(flushed));
  }
  commons_.observers.AfterFlush(*this);
}

void Database::SwapWith(Database& other) {
  ++commons_.edits;
  std::swap(store_, other.store_);
  commons_.observers.AfterSwap(*this, other);
}

void Database::RecordLateness(int64_t deadline) {
  commons_.stats.expiry_lateness_micros.Record(commons_.now_micros - deadline * kMicrosPerMilli);
}

Entry* Database::MeetOverdue(Entry& entry, uint64_t hash, Purpose purpose) {
  if (commons_.overdue == Overdue::kKeep || store_->table().IsDormant(entry)) return &entry;
  if (commons_.overdue == Overdue::kExpire || purpose == Purpose::kWrite) {
    return Expire(entry, hash, commons_.now - 1, SIZE_MAX);
  }
  if (entry.deadline() < commons_.now) return nullptr;
  return entry.value().object<BoxedHash>().AllDue(commons_.now - 1) ? nullptr : &entry;
}

// Removes what has a deadline of `through` or earlier, in the order of the deadlines, so that the
// events are the same however late this runs. Returns the entry, or null if the key went.
Entry* Database::Expire(Entry& entry, uint64_t hash, int64_t through, size_t max_elements) {
  const int64_t deadline = entry.deadline();
  Entry* live = &entry;
  while (live->element_deadline() <= std::min(through, deadline - 1)) {
    const std::string key(live->key());  // the commit may move the entry
    const int64_t first = live->element_deadline();
    KeyHandle handle = HandleFor(key, hash, live);
    live->value().object().Thaw();
    ElementLog* log = handle.witness_ != nullptr ? handle.witness_->element_log : nullptr;
    const std::vector<std::string> removed =
        live->value().object().RemoveDue(first, max_elements, log);
    for (const std::string& element : removed) commons_.observers.AddElement(element);
    commons_.stats.expired_elements += removed.size();
    RecordLateness(first);
    handle.Commit(Event::kHexpired, {.deadline = first});
    live = handle.entry_;
    max_elements -= removed.size();
    if (live == nullptr || max_elements == 0) return live;
  }
  if (deadline > through) return live;
  ++commons_.stats.expired_keys;
  RecordLateness(deadline);
  HandleFor(live->key(), hash, live).Remove(Event::kExpired, deadline);
  return nullptr;
}

void Database::ExpireEarliest() {
  constexpr size_t kEntries = 32;
  constexpr size_t kElementsPerEntry = 128;

  std::array<Entry*, kEntries> room;
  std::array<uint64_t, kEntries> hashes;
  const int64_t time = store_->deadlines().earliest();
  const std::span<Entry*> due = store_->TakeDue(commons_.now, room);
  for (size_t i = 0; i < due.size(); ++i) {
    hashes[i] = HashBytes(due[i]->key());
    store_->table().For(due[i]->key()).Prefetch(hashes[i], 0);
  }
  for (size_t i = 0; i < due.size() && (i == 0 || commons_.may_go_on()); ++i) {
    Expire(*due[i], hashes[i], time, kElementsPerEntry);
  }
}

void Database::Evict(Entry& entry) {
  const std::string key(entry.key());
  const uint64_t hash = HashBytes(key);
  Entry* live = Live(key, hash);
  if (live == nullptr) return;
  ++commons_.stats.evicted_keys;
  HandleFor(key, hash, live).Remove(Event::kEvicted, kNever);
}

}  // namespace keybell
