#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "keyspace/change.h"

namespace keybell {

// Passes what the write path does to those who asked for it.
class Observers {
 public:
  // Adds the observer, or changes what it hears. It must outlive all writes.
  void Listen(KeyspaceObserver& observer, Interest interest);

  // While data is loaded or moved, only BeforeChange tells of single keys.
  void Mute(bool muted);
  bool muted() const { return muted_; }

  void BeforeChange(const Database& db, const Entry& entry) {
    if (wanted_.before_change) [[unlikely]] {
      TellBeforeChange(db, entry);
    }
  }
  Witness* WitnessFor(int db, std::string_view key, uint64_t hash) const {
    if (witnessing_ == nullptr) [[likely]] {
      return nullptr;
    }
    return witnessing_->WitnessFor(db, key, hash);
  }
  // Adds to the elements of the next Change.
  void NoteElement(std::string_view element) {
    if (wanted_.elements) [[unlikely]] {
      elements_.push_back(element);
    }
  }
  // The same whether or not anybody asked.
  void AddElement(std::string_view element) { elements_.push_back(element); }
  [[gnu::always_inline]] void AfterChange(Event event, Type type, int db, std::string_view key,
                                          int64_t deadline = kNever, std::string_view other = {}) {
#ifndef NDEBUG
    raised_.Add(event);
#endif
    ++counts_[static_cast<size_t>(event)];
    if (wanted_.events.Has(event)) TellAfterChange({event, type, db, key, deadline, other});
  }
  // For a change that no command makes.
  void Relay(const Change& change) const {
    if (wanted_.events.Has(change.event)) TellAfterChange(Change(change));
  }
  void ForgetElements() { elements_.clear(); }

  bool MayEvict(const Database& db, const Entry& entry) const;
  void BeforeFlush(const Database& db) const;
  void AfterFlush(const Database& db) const;
  void AfterSwap(const Database& first, const Database& second) const;
  void AfterSlotsLeft(const SlotSet& slots) const;

  // How often an event has been raised, heard or not. Loading stored data does not count.
  uint64_t count(Event event) const {
    return (muted_ ? counts_when_muted_ : counts_)[static_cast<size_t>(event)];
  }
  void ResetCounts() { counts_ = counts_when_muted_ = {}; }

  // The events since the last call, heard or not. Only builds with assertions keep them.
  EventSet TakeRaised() { return std::exchange(raised_, {}); }

 private:
  struct Listener {
    KeyspaceObserver* observer;
    Interest interest;
  };

  void TellBeforeChange(const Database& db, const Entry& entry) const;
  void TellAfterChange(Change&& change) const;

  Interest wanted_;
  KeyspaceObserver* witnessing_ = nullptr;
  bool muted_ = false;
  std::vector<Listener> listeners_;
  std::vector<std::string_view> elements_;
  EventSet raised_;
  std::array<uint64_t, kEventCount> counts_{};
  std::array<uint64_t, kEventCount> counts_when_muted_{};
};

}  // namespace keybell
