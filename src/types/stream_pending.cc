#include "types/stream_pending.h"

namespace keybell {

void PendingList::Put(PendingEntry entry) {
  entry.turn = ++turns_;
  const Cursor last = Last();
  if (Cursor old = last && entry.id <= last->id ? Find(entry.id) : Cursor()) {
    Unindex(*old);
    by_id_.Edit(old) = entry;
  } else {
    by_id_.Insert(entry);
  }
  Index(entry);
}

bool PendingList::Erase(StreamId id) {
  const Cursor entry = Find(id);
  if (!entry) return false;
  Unindex(*entry);
  by_id_.Erase(entry);
  return true;
}

void PendingList::Index(const PendingEntry& entry) {
  by_age_.Insert({AgeOf(entry), entry.id});
  if (entry.released()) {
    ++released_count_;
  } else {
    entry.owner->owned_.Insert({entry.id});
  }
}

void PendingList::Unindex(const PendingEntry& entry) {
  by_age_.Erase(by_age_.Seek(AgeOf(entry)));
  if (entry.released()) {
    --released_count_;
  } else {
    entry.owner->owned_.Erase(entry.owner->owned_.Seek(entry.id));
  }
}

}  // namespace keybell
