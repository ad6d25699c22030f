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

  void Replacing(Type type, const Value* value) override;
  void Losing(Type type, const Value& value, EventSet causes) override;
  void Saw(const Change& change, const Value* value) override;
  void Leave() override;

 private:
  // Whether a feed records one of the events with values of that side.
  bool Wants(bool (FeedDefinition::*side)() const, EventSet events) const;

  Unsynced& unsynced_;
  FeedCatalog::Found feeds_;
  ChangedValues values_;
  uint64_t hash_ = 0;
  bool busy_ = false;
  bool wants_values_ = false;
  bool gains_whole_ = false;
};

}  // namespace keybell
