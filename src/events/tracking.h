#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>

#include "engine/hooks.h"
#include "engine/job.h"
#include "engine/tracker.h"
#include "events/broadcasts.h"
#include "events/read_keys.h"
#include "keyspace/change.h"

namespace keybell {

// Tells clients that keep a cache when something in it may have changed. Keys go by their names
// alone, whatever their database.
class Tracking final : private KeyspaceObserver, private CommandWatcher {
 public:
  explicit Tracking(Engine& engine);

  // The client's tracker, which is new if it had none.
  Tracker& Start(Client& client);
  void Stop(Client& client);
  void AddPrefix(Tracker& tracker, std::string_view prefix);

 private:
  using Names = std::span<const std::string_view>;

  void BeforeCommand(const Call& call) override;
  void AfterCommand(const Call& call) override;
  void AfterChange(const Change& change) override;
  void AfterFlush(const Database& /*db*/) override { InvalidateAll(); }
  void AfterSwap(const Database& /*first*/, const Database& /*second*/) override {
    InvalidateAll();
  }
  void AfterSlotsLeft(const SlotSet& /*slots*/) override { InvalidateAll(); }

  void Listen();
  void Remember(Tracker& tracker, std::string_view key);
  bool IsOverLimit() const;
  void Invalidate(std::string_view key, const Tracker* writer = nullptr);
  void InvalidateAll();
  void Disown(Tracker& tracker);
  void Broadcast();
  void AfterRulesChange(const Call& call);
  // Without keys, it says that all have changed.
  void Send(Tracker& tracker, Names keys);
  Wake Tidy(const TimeSlice& slice);

  Engine& engine_;
  // By Tracker::cache.
  std::unordered_map<uint64_t, std::unique_ptr<Tracker>> trackers_;
  uint64_t last_cache_ = 0;
  ReadKeys read_keys_;
  Broadcasts broadcasts_;
  bool has_broadcast_job_ = false;

  const Call* no_loop_call_ = nullptr;  // the running command, if its client said NOLOOP
  bool caches_are_empty_ = false;       // no command has begun since all were invalidated
  size_t disowned_pairs_ = 0;           // in read_keys_, of caches that are no more
  std::optional<uint64_t> sweep_cursor_;

  int64_t max_keys_ = 1'000'000;
  size_t max_memory_;
};

}  // namespace keybell
