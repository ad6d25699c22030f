#include "keyspace/defragmenter.h"

namespace keybell {
namespace {

// Null unless the entry has an Object that nothing else is reading.
Object* MovableObjectOf(const Entry* entry) {
  if (entry == nullptr || !entry->shape().boxed) return nullptr;
  Object& object = entry->value().object();
  return object.freezer() == nullptr ? &object : nullptr;
}

Object* MoveObject(Object* object, Compactor& compactor) {
  constexpr size_t kLargestCloned = 64 * kKiB;
  if (object->relocatable()) return compactor.MoveNewed(object);
  if (object->memory() > kLargestCloned || !compactor.ShouldMove(object)) return object;
  return std::unique_ptr<Object>(object)->Clone().release();
}

}  // namespace

Entry* Defragmenter::MoveEntry(EntryStore& store, Entry* entry, Compactor& compactor) {
  Entry* moved = compactor.Move(entry);
  if (moved != entry && moved->has_timer()) store.deadlines().Relink(*moved);
  if (Object* object = MovableObjectOf(moved)) {
    Object* placed = MoveObject(object, compactor);
    if (placed != object) Store(moved->value_data(), placed);
    if (CompactionCursor cursor; placed->Compact(compactor, cursor)) {
      unfinished_.push_back({std::string(moved->key()), cursor});
    }
  }
  return moved;
}

void Defragmenter::Step(EntryStore& store, Compactor& compactor) {
  if (!unfinished_.empty()) {
    auto& [key, cursor] = unfinished_.back();
    Object* object = MovableObjectOf(store.table().Find(key));
    if (object == nullptr || !object->Compact(compactor, cursor)) unfinished_.pop_back();
  } else if (phase_ == Phase::kEntries) {
    cursor_ = store.table().Compact(
        compactor, cursor_, [&](Entry* entry) { return MoveEntry(store, entry, compactor); });
    if (cursor_ == 0) phase_ = Phase::kDeadlines;
  } else if (phase_ == Phase::kDeadlines) {
    cursor_ = store.deadlines().Compact(compactor, cursor_);
    if (cursor_ == 0) phase_ = Phase::kDone;
  } else {
    walk_.Next();
    Restart();
  }
}

void Defragmenter::Restart() {
  phase_ = Phase::kEntries;
  cursor_ = 0;
  unfinished_.clear();
}

bool Defragmenter::Continue(Compactor& compactor, const TimeSlice& slice) {
  constexpr int kStepsPerClockReading = 4;
  for (int step = 1; EntryStore* store = walk_.Current([this] { Restart(); }); ++step) {
    Step(*store, compactor);
    if (step % kStepsPerClockReading == 0 && slice.IsOver()) return false;
  }
  return true;
}

}  // namespace keybell
