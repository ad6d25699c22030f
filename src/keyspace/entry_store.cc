#include "keyspace/entry_store.h"

#include "base/stripes.h"

namespace keybell {
namespace {

std::unique_ptr<Object> TakeObject(const Entry& entry) {
  return std::unique_ptr<Object>(entry.shape().boxed ? &entry.value().object() : nullptr);
}

Entry::Shape ShapeFor(const Value& value, int64_t deadline) {
  const bool timer =
      deadline != kNever || (value.boxed() && value.object().next_deadline() != kNever);
  return {value.packed().size(), value.boxed(), timer};
}

// Its blocks are few, and freed here they serve the next value while they are still in the cache.
bool IsQuickToFree(const Object& object, size_t bytes) {
  return bytes <= 4 * kMiB && (object.encoding() == "raw" || object.encoding() == "quicklist");
}

}  // namespace

// This may run on the disposer's thread, so it leaves the commons alone.
EntryStore::~EntryStore() {
  ReleaseInStripes(table_, [](Entry* entry) {
    TakeObject(*entry).reset();
    Entry::Free(entry);
  });
}

// For an entry that is about to get this deadline in place of its own.
inline void EntryStore::CountDeadline(const Entry& entry, int64_t deadline) {
  const int64_t old_deadline = entry.deadline();
  if (old_deadline != kNever) deadline_sum_ -= old_deadline;
  if (deadline != kNever) deadline_sum_ += deadline;
  if ((deadline == kNever) == (old_deadline == kNever)) return;
  const int change = deadline == kNever ? -1 : +1;
  deadline_count_ += change;
  table_.CountDeadline(entry, change);
}

inline void EntryStore::CountElementDeadlines(Entry& entry, bool any) {
  if (any == entry.counted()) return;
  entry.set_counted(any);
  any ? ++keys_with_element_deadlines_ : --keys_with_element_deadlines_;
}

// An `indexed` entry's timer still holds its old deadline.
void EntryStore::StartTimer(Entry& entry, int64_t deadline, bool indexed) {
  const int64_t old_deadline = entry.deadline();
  CountDeadline(entry, deadline);
  entry.set_deadline(deadline);
  const int64_t element_deadline = entry.element_deadline();
  CountElementDeadlines(entry, element_deadline != kNever);
  const int64_t due = std::min(deadline, element_deadline);
  if (!indexed) {
    deadlines_.Insert(entry, due, commons_.now);
  } else if (due < old_deadline) {
    deadlines_.Hasten(entry, due, commons_.now);
  } else {
    return;
  }
  commons_.next_expiry_work =
      std::min(commons_.next_expiry_work, DeadlineIndex::FirstWorkFor(due, commons_.now));
}

inline void EntryStore::StopTimer(Entry& entry) {
  CountDeadline(entry, kNever);
  CountElementDeadlines(entry, false);
  deadlines_.Remove(entry);
}

// A timer that this adds is not yet in the index.
inline Entry* EntryStore::Reshape(Entry* entry, Entry::Shape shape, size_t keep) {
  const bool indexed = entry->has_timer();
  if (indexed && !shape.timer) StopTimer(*entry);
  Entry* reshaped = Entry::Reshape(entry, shape, keep);
  if (reshaped != entry) {
    table_.Replace(HashBytes(reshaped->key()), entry, reshaped);
    if (indexed && shape.timer) deadlines_.Relink(*reshaped);
  }
  return reshaped;
}

Entry* EntryStore::Add(std::string_view key, uint64_t hash, Type type, const Value& value,
                       int64_t deadline) {
  Entry* entry = Entry::Create(key, type, ShapeFor(value, deadline));
  CopyTo(entry->value_data(), value.packed());
  commons_.access.Created(*entry);
  entry->set_pass(pass_);
  table_.Insert(hash, entry, commons_.spare_memory);
  if (entry->has_timer()) StartTimer(*entry, deadline, false);
  return entry;
}

Entry* EntryStore::Overwrite(Entry* entry, Type type, const Value& value, int64_t deadline) {
  if (entry->shape().boxed) Discard(TakeObject(*entry));
  const bool indexed = entry->has_timer();
  const Entry::Shape shape = ShapeFor(value, deadline);
  if (shape != entry->shape()) entry = Reshape(entry, shape, 0);
  entry->set_type(type);
  CopyTo(entry->value_data(), value.packed());
  if (shape.timer) StartTimer(*entry, deadline, indexed);
  return entry;
}

Entry* EntryStore::SetDeadline(Entry* entry, int64_t deadline) {
  const bool indexed = entry->has_timer();
  const Entry::Shape shape = ShapeFor(entry->value(), deadline);
  if (shape.timer != indexed) entry = Reshape(entry, shape, shape.value_size);
  if (shape.timer) StartTimer(*entry, deadline, indexed);
  return entry;
}

std::span<Entry*> EntryStore::TakeDue(int64_t now, std::span<Entry*> room) {
  size_t awake = 0;
  for (Entry* entry : deadlines_.TakeDue(now, room)) {
    if (table_.IsDormant(*entry)) [[unlikely]] {
      deadlines_.SetAside(*entry, SlotOf(entry->key()));
    } else {
      room[awake++] = entry;
    }
  }
  return room.first(awake);
}

void EntryStore::SetDormant(const SlotSet& dormant) {
  table_.SetDormant(dormant);
  deadlines_.Recall([&dormant](int slot) { return !dormant[slot]; }, commons_.now);
  commons_.next_expiry_work = std::min(commons_.next_expiry_work, deadlines_.next_work());
}

void EntryStore::Unlink(Entry& entry, uint64_t hash) {
  if (entry.has_timer()) StopTimer(entry);
  table_.Erase(hash, &entry);
}

void EntryStore::Destroy(Entry* entry) {
  if (entry->shape().boxed) Discard(TakeObject(*entry));
  Entry::Free(entry);
}

char* EntryStore::Resize(void*& block, size_t size, size_t keep, bool boxed) {
  auto* entry = static_cast<Entry*>(block);
  entry = Reshape(entry, {size, boxed, entry->has_timer()}, keep);
  block = entry;
  return entry->value_data();
}

void EntryStore::Discard(std::unique_ptr<Object> object) {
  if (Freezer* freezer = object->freezer()) {
    freezer->Adopt(std::move(object));
  } else if (const size_t bytes = object->memory();
             bytes >= kLargeValue && !IsQuickToFree(*object, bytes)) {
    commons_.disposer.Dispose(std::move(object), bytes);
  }
}

}  // namespace keybell
