#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string_view>
#include <vector>

#include "feeds/catalog.h"
#include "feeds/key_witness.h"
#include "keyspace/change.h"

namespace keybell {

class Keyspace;
struct Client;

// The feeds' side of the write path: it records changes and messages, and keeps feeds, and keys
// whose expiry they await, from flushes and eviction.
class Recorder final : private KeyspaceObserver {
 public:
  Recorder(FeedCommons& commons, FeedCatalog& catalog);

  // Call when the catalog has changed.
  void Listen();
  // Records are made once, on the primary.
  bool makes_records() const;
  void RecordMessage(std::string_view channel, std::string_view message, Client& publisher);
  // A blocked command that runs again must not wake itself with the records of its misses.
  void set_ignores_misses(bool ignores) { ignores_misses_ = ignores; }
  // So that they are recorded as things stand now.
  void ExpireOverdue(int db);
  // `spared` is called after a flush that has left a feed standing.
  void OnSpared(std::function<void()> spared) { on_spared_ = std::move(spared); }

 private:
  Witness* WitnessFor(int db, std::string_view key, uint64_t hash) override;
  void AfterChange(const Change& change) override;
  bool MayEvict(const Database& db, const Entry& entry) override;
  void BeforeFlush(const Database& db) override;
  void AfterFlush(const Database& db) override;

  FeedCommons& commons_;
  Keyspace& keyspace_;
  FeedCatalog& catalog_;
  std::deque<KeyWitness> witnesses_;  // as many as there have been handles at once
  FeedCatalog::Found found_;
  std::vector<OwnedValue> spared_;  // during a flush
  std::function<void()> on_spared_;
  bool ignores_misses_ = false;
};

}  // namespace keybell
