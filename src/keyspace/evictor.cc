#include "keyspace/evictor.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/memory.h"

namespace keybell {
namespace {

using Order = EvictionPolicy::Order;

constexpr size_t kPoolSize = 32;
// Before a search that gives up on choosing well, and takes any key.
constexpr int kTries = 16;
// A search gives up after this many keys that must stay, and the next one goes on from there.
constexpr size_t kMostSpared = 4096;

AccessTracker::Mode ModeFor(Order order) {
  if (order == Order::kLastUse) return AccessTracker::Mode::kUse;
  if (order == Order::kLastChange) return AccessTracker::Mode::kChange;
  if (order == Order::kFrequency) return AccessTracker::Mode::kFrequency;
  return AccessTracker::Mode::kUseRoughly;
}

}  // namespace

void Evictor::SetPolicy(EvictionPolicy policy, size_t samples) {
  if (std::exchange(policy_, policy) != policy) pool_.clear();
  samples_ = samples;
  keyspace_.access().SetMode(ModeFor(policy.order));
}

Evictor::Cursors& Evictor::CursorsOf(const Database& db) {
  cursors_.resize(keyspace_.database_count());
  return cursors_[db.index()];
}

size_t Evictor::CountIn(const Database& db) const {
  return policy_.needs_deadline ? db.store().awake_deadline_count() : db.awake_size();
}

// The deadlines of a hash's fields do not count.
bool Evictor::Covers(const Database& db, const Entry& entry) const {
  return (!policy_.needs_deadline || entry.deadline() != kNever) &&
         !db.store().table().IsDormant(entry);
}

bool Evictor::MayEvict(const Database& db, const Entry& entry) const {
  return Covers(db, entry) && keyspace_.observers().MayEvict(db, entry);
}

int64_t Evictor::RankOf(const Entry& entry) const {
  if (policy_.order == Order::kRandom) return static_cast<int64_t>(random_.Next());
  if (policy_.order == Order::kDeadline) return entry.deadline();
  if (policy_.order == Order::kFrequency) return keyspace_.access().Frequency(entry);
  return keyspace_.access().LastUse(entry);
}

bool Evictor::MayCover(size_t bytes) {
  size_t sum = 0;
  for (Database& db : keyspace_.databases()) {
    if (CountIn(db) == 0) continue;
    size_t spared = 0;
    const auto add = [&](Entry* entry) {
      if (!MayEvict(db, *entry)) {
        spared += Covers(db, *entry) ? 1 : 0;
        return;
      }
      const Value value = entry->value();
      sum += SizeClassOf(entry->memory()) + (value.boxed() ? value.object().memory() : 0);
    };
    const auto goes_on = [&] { return sum < bytes && spared < kMostSpared; };
    // From where the sweep stands, to pass over fewer hashes that have only field deadlines.
    const uint64_t start = CursorsOf(db).index;
    uint64_t cursor = start;
    do {
      cursor = db.store().deadlines().Scan(cursor, add);
    } while (cursor != 0 && goes_on());
    for (bool more = start != 0; more && goes_on(); more = cursor != 0 && cursor != start) {
      cursor = db.store().deadlines().Scan(cursor, add);
    }
    if (!goes_on()) return true;
  }
  return false;
}

bool Evictor::FreeSomething() {
  if (keyspace_.ExpireEarliest()) return true;
  const Victim victim = Choose();
  if (victim.entry != nullptr) victim.db->Evict(*victim.entry);
  return victim.entry != nullptr;
}

Evictor::Victim Evictor::Choose() {
  if (policy_.order == Order::kNone) return {};
  if (policy_.order == Order::kDeadline) {
    if (const Victim soonest = FindSoonestDue(); soonest.entry != nullptr) return soonest;
  }
  Victim any;
  for (int i = 0; i < kTries; ++i) {
    const Victim victim = TakeBest();
    if (victim.entry != nullptr) return victim;
    if (i == 0) any = FindAny();
    if (any.entry == nullptr) break;
  }
  return any;
}

// In proportion to the keys that the policy covers. Null if there are none.
Database* Evictor::DrawDatabase() {
  Database* drawn = nullptr;
  size_t total = 0;
  for (Database& db : keyspace_.databases()) {
    const size_t count = CountIn(db);
    total += count;
    if (count > 0 && random_.Below(total) < count) drawn = &db;
  }
  return drawn;
}

// Finds nothing while the front of the index is far from sorted, though each call sorts some more.
Evictor::Victim Evictor::FindSoonestDue() {
  constexpr int kSteps = 128;
  std::array<Entry*, 8> room;
  for (int step = 0; step < kSteps; ++step) {
    Database* first = nullptr;
    int64_t earliest = kNever;
    for (Database& db : keyspace_.databases()) {
      if (CountIn(db) == 0 || db.store().deadlines().earliest() >= earliest) continue;
      first = &db;
      earliest = db.store().deadlines().earliest();
    }
    if (first == nullptr) break;
    const std::span<Entry*> due = first->store().TakeDue(kNever, room);
    for (Entry* entry : due) {
      if (entry->deadline() == earliest && MayEvict(*first, *entry)) return {first, entry};
    }
    if (!due.empty()) break;
  }
  return {};
}

Evictor::Victim Evictor::TakeBest() {
  if (pool_.empty()) {
    for (Database& db : keyspace_.databases()) Examine(db, std::max(kPoolSize, samples_));
  } else if (Database* db = DrawDatabase()) {
    Examine(*db, samples_);
  }
  while (!pool_.empty()) {
    const auto [rank, hash, slot, victim] = pool_.back();
    pool_.pop_back();
    if (!victim.db->store().table().OfSlot(slot).Holds(hash, victim.entry)) continue;
    const bool unchanged = policy_.order == Order::kRandom || RankOf(*victim.entry) <= rank;
    if (unchanged && MayEvict(*victim.db, *victim.entry)) return victim;
  }
  return {};
}

// Whether the table has enough keys that the policy covers to be the place to look for them.
bool Evictor::Sweeps(const Database& db) const { return CountIn(db) * 4 >= db.awake_size(); }

void Evictor::Examine(Database& db, size_t count) {
  if (CountIn(db) == 0) return;
  if (!Sweeps(db)) {
    for (size_t i = 0; i < count; ++i) {
      if (Entry* entry = db.store().deadlines().Sample(random_); Covers(db, *entry)) {
        Consider(db, *entry);
      }
    }
    if (pool_.empty() && db.store().deadlines().size() > 4 * CountIn(db)) SweepIndex(db);
    return;
  }
  uint64_t& cursor = CursorsOf(db).table;
  for (size_t seen = 0; seen < std::min(count, CountIn(db));) {
    cursor = db.store().table().ScanAwake(cursor, [&](Entry* entry) {
      if (!Covers(db, *entry)) return;
      ++seen;
      Consider(db, *entry);
    });
  }
}

// For an index so full of hashes with only field deadlines that samples seldom hit a key.
void Evictor::SweepIndex(Database& db) {
  uint64_t& cursor = CursorsOf(db).index;
  std::optional<uint64_t> first_find;
  size_t seen = 0;
  for (int ends = 0; ends < 2 && seen < std::min(kPoolSize, CountIn(db));) {
    const uint64_t next = db.store().deadlines().Scan(cursor, [&](Entry* entry) {
      if (!Covers(db, *entry)) return;
      if (seen++ == 0) first_find = cursor;
      Consider(db, *entry);
    });
    cursor = next;
    ends += cursor == 0 ? 1 : 0;
  }
  // If these were all, the rest of the index has none.
  if (first_find && seen >= CountIn(db)) cursor = *first_find;
}

void Evictor::Consider(Database& db, Entry& entry) {
  const int64_t rank = RankOf(entry);
  if (pool_.size() == kPoolSize && rank >= pool_.front().rank) return;
  // The one pass both finds the place and notices a key that is there already.
  auto place = pool_.begin();
  for (; place != pool_.end() && place->rank >= rank; ++place) {
    if (place->victim.entry == &entry && place->victim.db == &db && place->rank == rank) return;
  }
  if (!MayEvict(db, entry)) return;
  const Candidate candidate{
      rank, HashBytes(entry.key()), db.store().table().SlotFor(entry.key()), {&db, &entry}};
  if (pool_.size() < kPoolSize) {
    pool_.insert(place, candidate);
  } else {
    *std::move(pool_.begin() + 1, place, pool_.begin()) = candidate;
  }
}

Evictor::Victim Evictor::FindAny() {
  if (policy_.order == Order::kNone) return {};
  for (Database& db : keyspace_.databases()) {
    if (CountIn(db) == 0) continue;
    Entry* found = nullptr;
    size_t spared = 0;
    const auto check = [&](Entry* entry) {
      if (found != nullptr || !Covers(db, *entry)) return;
      if (MayEvict(db, *entry)) found = entry;
      ++spared;
    };
    // The cursor stays where it finds a key. Only the second end completes a whole round.
    uint64_t& cursor = CursorsOf(db).any;
    for (int ends = 0; ends < 2 && spared < kMostSpared; ends += cursor == 0 ? 1 : 0) {
      const uint64_t next = policy_.needs_deadline ? db.store().deadlines().Scan(cursor, check)
                                                   : db.store().table().ScanAwake(cursor, check);
      if (found != nullptr) return {&db, found};
      cursor = next;
    }
  }
  return {};
}

}  // namespace keybell
