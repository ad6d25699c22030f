#include "keyspace/observers.h"

#include <algorithm>

namespace keybell {

void Observers::Listen(KeyspaceObserver& observer, Interest interest) {
  const auto known = std::ranges::find(listeners_, &observer, &Listener::observer);
  if (known == listeners_.end()) {
    listeners_.push_back({&observer, interest});
  } else {
    known->interest = interest;
  }
  Mute(muted_);
}

void Observers::Mute(bool muted) {
  if (muted && !muted_) counts_when_muted_ = counts_;
  if (!muted && muted_) counts_ = counts_when_muted_;
  muted_ = muted;
  wanted_ = {};
  witnessing_ = nullptr;
  for (const Listener& listener : listeners_) {
    // That is no event, and a snapshot must not miss it.
    wanted_.before_change |= listener.interest.before_change;
    if (muted) continue;
    wanted_.events = wanted_.events | listener.interest.events;
    wanted_.elements |= listener.interest.elements;
    if (listener.interest.witnesses) witnessing_ = listener.observer;
  }
}

void Observers::TellBeforeChange(const Database& db, const Entry& entry) const {
  for (const auto& [observer, interest] : listeners_) {
    if (interest.before_change) observer->BeforeChange(db, entry);
  }
}

void Observers::TellAfterChange(Change&& change) const {
  if (!kRemarks.Has(change.event)) change.elements = elements_;
  for (const auto& [observer, interest] : listeners_) {
    if (interest.events.Has(change.event)) observer->AfterChange(change);
  }
}

bool Observers::MayEvict(const Database& db, const Entry& entry) const {
  return std::ranges::all_of(
      listeners_, [&](const Listener& listener) { return listener.observer->MayEvict(db, entry); });
}

void Observers::BeforeFlush(const Database& db) const {
  for (const Listener& listener : listeners_) listener.observer->BeforeFlush(db);
}

void Observers::AfterFlush(const Database& db) const {
  for (const Listener& listener : listeners_) listener.observer->AfterFlush(db);
}

void Observers::AfterSwap(const Database& first, const Database& second) const {
  for (const Listener& listener : listeners_) listener.observer->AfterSwap(first, second);
}

void Observers::AfterSlotsLeft(const SlotSet& slots) const {
  for (const Listener& listener : listeners_) listener.observer->AfterSlotsLeft(slots);
}

}  // namespace keybell
