#pragma once

#include <cstdint>

#include "feeds/catalog.h"
#include "feeds/changed_values.h"
#include "keyspace/change.h"

namespace keybell {

// Turns the changes that one write handle makes into records, in the feeds that cover its key.
class KeyWitness final : public Witness {
 public:
  explicit KeyWitness(Unsynced& unsynced) : unsynced_(unsynced) {}

  bool busy() const { return busy_; }
  // Fill this, and then call Begin.
  FeedCatalog::Found& feeds() { return feeds_; }
  void Begin(uint64_t hash);

  void Losing(Type type, const Value& value) override;
  void Gaining() override { gains_whole_ = true; }
  void Saw(const Change& change, const Value* value) override;
  void Leave() override;

 private:
  Unsynced& unsynced_;
  FeedCatalog::Found feeds_;
  ChangedValues values_;
  uint64_t hash_ = 0;
  bool busy_ = false;
  bool wants_old_ = false;
  bool wants_new_ = false;
  bool gains_whole_ = false;
};

}  // namespace keybell
