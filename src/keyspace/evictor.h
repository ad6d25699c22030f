#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/random.h"
#include "keyspace/keyspace.h"

namespace keybell {

struct EvictionPolicy {
  enum class Order : uint8_t { kNone, kRandom, kLastUse, kLastChange, kFrequency, kDeadline };

  bool operator==(const EvictionPolicy&) const = default;

  Order order = Order::kNone;
  bool needs_deadline = false;
};

// Chooses the keys that go when memory is short.
//
// For each it looks at a few more keys, and keeps the best that it has seen in a pool. It sweeps
// the table where it can, which costs fewer cache misses than drawing at random and overlooks no
// key.
class Evictor {
 public:
  Evictor(Keyspace& keyspace, Random& random) : keyspace_(keyspace), random_(random) {}

  // Also has the keyspace track what the policy needs.
  void SetPolicy(EvictionPolicy policy, size_t samples);

  bool CanEvict() { return FindAny().entry != nullptr; }
  // Whether the keys that have a deadline and may go take this many bytes. It looks at no more of
  // them than would have to go, and says yes once it has met too many that must stay.
  bool MayCover(size_t bytes);
  // Evicts a key, unless there are overdue ones to expire first. False if no key may go.
  bool FreeSomething();

 private:
  struct Victim {
    Database* db = nullptr;
    Entry* entry = nullptr;
  };
  // The entry may have been freed since, so ask its table before reading it.
  struct Candidate {
    int64_t rank;  // the lowest goes first
    uint64_t hash;
    Slot slot;
    Victim victim;
  };

  // Where the searches of one database go on.
  struct Cursors {
    uint64_t table = 0;
    uint64_t index = 0;
    uint64_t any = 0;
  };

  Cursors& CursorsOf(const Database& db);
  size_t CountIn(const Database& db) const;
  bool Covers(const Database& db, const Entry& entry) const;
  bool MayEvict(const Database& db, const Entry& entry) const;
  int64_t RankOf(const Entry& entry) const;

  Victim Choose();
  Database* DrawDatabase();
  Victim FindSoonestDue();
  Victim TakeBest();
  Victim FindAny();

  bool Sweeps(const Database& db) const;
  void Examine(Database& db, size_t count);
  void SweepIndex(Database& db);
  void Consider(Database& db, Entry& entry);

  Keyspace& keyspace_;
  Random& random_;
  EvictionPolicy policy_;
  size_t samples_ = 1;
  std::vector<Candidate> pool_;   // the best last
  std::vector<Cursors> cursors_;  // by database
};

}  // namespace keybell
