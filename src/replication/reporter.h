#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "engine/engine.h"
#include "replication/applier.h"
#include "replication/history.h"
#include "storage/append_log.h"

namespace keybell {

// Tells the primary how much of the stream is in this server's log, and how much of that is synced.
class Reporter {
 public:
  Reporter(Engine& engine, AppendLog& log, const History& history)
      : engine_(engine), log_(log), history_(history) {}

  // Call when the stream starts to flow.
  void Restart();
  void Hear(Applier::Question question);
  // Call once a turn's changes are in the log.
  Wake Report(Client& link, int64_t now);

 private:
  struct Mark {
    uint64_t changes;  // the journal's position
    uint64_t offset;
  };

  void FollowSyncs();

  Engine& engine_;
  AppendLog& log_;
  const History& history_;
  std::deque<Mark> unsynced_;
  std::optional<uint64_t> synced_;
  // Reports go out early until these offsets have been reported.
  std::optional<uint64_t> asked_to_;
  std::optional<uint64_t> sync_asked_to_;
  uint64_t logged_ = 0;
  int64_t next_at_ = 0;
};

}  // namespace keybell
