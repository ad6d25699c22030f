#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "types/sorted_runs.h"
#include "types/stream_id.h"

namespace keybell {

class StreamConsumer;

// A consumer's number in its group. Unlike an address, it also holds in a copy of the group.
enum class OwnerNumber : uint32_t { kNobody = UINT32_MAX };

// A record that was delivered and has not been acknowledged. The record itself may be gone.
struct PendingEntry {
  StreamId key() const { return id; }
  bool released() const { return owner == OwnerNumber::kNobody; }

  StreamId id;
  // Nobody, once it has been released for anyone to claim.
  OwnerNumber owner = OwnerNumber::kNobody;
  // Unix milliseconds; 0 if released.
  int64_t delivered_at = 0;
  int64_t deliveries = 0;
  // Orders the entries of one millisecond. PendingList sets it.
  uint64_t turn = 0;
};

// A group's pending entries in three orders: by ID, by ID for each owner, and by age.
class PendingList {
 public:
  using Cursor = SortedRuns<PendingEntry>::Cursor;
  struct OwnedId {
    StreamId key() const { return id; }
    StreamId id;
  };

  PendingList() = default;
  // The two share their entries. Each consumer's copy must then be given to `Adopt`.
  PendingList(const PendingList&) = default;

  // A consumer can own entries from Enroll until Dismiss, which erases them.
  void Enroll(StreamConsumer& consumer);
  void Dismiss(StreamConsumer& consumer);
  void Adopt(StreamConsumer& copy);
  // Empty if the entry is released.
  std::string_view OwnerName(const PendingEntry& entry) const;

  size_t size() const { return by_id_.size(); }
  size_t released_count() const { return released_count_; }
  // Roughly, and with the consumers' lists.
  size_t memory() const;

  // Any change invalidates a cursor.
  Cursor First() const { return by_id_.First(); }
  Cursor Last() const { return by_id_.Last(); }
  Cursor Seek(StreamId id) const { return by_id_.Seek(id); }
  Cursor Find(StreamId id) const { return by_id_.Find(id); }

  // These call `visit(entry)` until it returns false.

  // By ID, from `low` on. With an `owner`, only its entries.
  template <typename Visit>
  void ForEach(const StreamConsumer* owner, StreamId low, const Visit& visit) const;
  // The released entries in the order of their release, then the longest idle first.
  template <typename Visit>
  void ForEachByAge(const Visit& visit) const {
    for (auto at = by_age_.First(); at && visit(*Find(at->id));) at.Next();
  }

  // Adds the entry, or replaces the one with its ID.
  void Put(PendingEntry entry);
  bool Erase(StreamId id);

 private:
  using Age = std::pair<int64_t, uint64_t>;
  struct AgedId {
    Age key() const { return age; }
    Age age;
    StreamId id;
  };

  static Age AgeOf(const PendingEntry& entry) {
    return {entry.released() ? INT64_MIN : entry.delivered_at, entry.turn};
  }
  StreamConsumer& OwnerOf(const PendingEntry& entry) const {
    return *owners_[static_cast<size_t>(entry.owner)];
  }
  void Index(const PendingEntry& entry);
  void Unindex(const PendingEntry& entry);

  SortedRuns<PendingEntry> by_id_;
  SortedRuns<AgedId> by_age_;
  std::vector<StreamConsumer*> owners_;  // by number
  std::vector<OwnerNumber> free_numbers_;
  size_t released_count_ = 0;
  uint64_t turns_ = 0;
};

class StreamConsumer {
 public:
  static constexpr int64_t kNeverActive = -1;

  OwnerNumber number() const { return number_; }
  const SortedRuns<PendingList::OwnedId>& owned() const { return owned_; }

  std::string_view name;
  // Unix milliseconds: when it last tried to read or claim, and when it last took an entry.
  int64_t seen_at = 0;
  int64_t active_at = kNeverActive;

 private:
  friend class PendingList;

  OwnerNumber number_ = OwnerNumber::kNobody;
  SortedRuns<PendingList::OwnedId> owned_;
};

template <typename Visit>
void PendingList::ForEach(const StreamConsumer* owner, StreamId low, const Visit& visit) const {
  if (owner == nullptr) {
    for (auto at = Seek(low); at && visit(*at);) at.Next();
  } else {
    for (auto at = owner->owned().Seek(low); at && visit(*Find(at->id));) at.Next();
  }
}

}  // namespace keybell
