#include "types/stream_pending.h"

namespace keybell {

void PendingList::Enroll(StreamConsumer& consumer) {
  if (free_numbers_.empty()) {
    consumer.number_ = static_cast<OwnerNumber>(owners_.size());
    owners_.emplace_back();
  } else {
    consumer.number_ = free_numbers_.back();
    free_numbers_.pop_back();
  }
  Adopt(consumer);
}

void PendingList::Dismiss(StreamConsumer& consumer) {
  while (const auto first = consumer.owned_.First()) Erase(first->id);
  free_numbers_.push_back(consumer.number_);
}

void PendingList::Adopt(StreamConsumer& copy) {
  owners_[static_cast<size_t>(copy.number_)] = &copy;
}

std::string_view PendingList::OwnerName(const PendingEntry& entry) const {
  return entry.released() ? std::string_view() : OwnerOf(entry).name;
}

size_t PendingList::memory() const {
  return by_id_.memory() + by_age_.memory() + size() * sizeof(OwnedId) +
         owners_.size() * sizeof(void*);
}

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
    OwnerOf(entry).owned_.Insert({entry.id});
  }
}

void PendingList::Unindex(const PendingEntry& entry) {
  by_age_.Erase(by_age_.Seek(AgeOf(entry)));
  if (entry.released()) {
    --released_count_;
  } else {
    SortedRuns<OwnedId>& owned = OwnerOf(entry).owned_;
    owned.Erase(owned.Seek(entry.id));
  }
}

}  // namespace keybell
