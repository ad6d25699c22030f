#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/engine.h"
#include "engine/prefetcher.h"
#include "replication/backlog.h"
#include "resp/input_buffer.h"
#include "resp/request_parser.h"
#include "storage/replayer.h"

namespace keybell {

// Applies a primary's stream, one whole command or transaction at a time. What it has applied goes
// into the journal for the log and, unchanged, into the backlog.
class Applier {
 public:
  // What the primary has asked to be told.
  enum class Question : uint8_t { kNone, kApplied, kSynced };

  Applier(Engine& engine, Backlog& backlog);

  int db() const { return replayer_.client().db; }
  void set_db(int db) { replayer_.client().db = db; }
  // Call before the first bytes of each connection.
  void Restart(const Client& link, bool from_keybell);

  // Takes all that is whole from `input`. After an error nothing more may be applied.
  Status Apply(InputBuffer& input);
  // Whether the error left a part of a transaction in the data. None of it is in the journal.
  bool torn() const { return torn_; }
  // Whether the error was a feed's definition that Redis or Valkey passed on.
  bool met_foreign_feed() const { return met_foreign_feed_; }
  Question TakeQuestion() { return std::exchange(question_, Question::kNone); }

 private:
  struct Step {
    std::string_view encoded;
    size_t words;
    bool ends_unit;
  };

  Result<size_t> Parse(std::string_view input);
  Result<bool> TransactionHasArrived(std::string_view input);
  Status Gather(std::string_view input);
  Status ApplyGathered(size_t& applied);
  void ServeBlocked();
  Status Check(const Request& request);
  Status Run(const Request& request, std::string_view encoded);
  Status RunPing(Args args, std::string_view encoded);
  Status DeleteFields(Args args);

  Engine& engine_;
  Backlog& backlog_;
  Replayer replayer_;
  Prefetcher prefetcher_;
  // The commands that need more than to be replayed.
  const Command* const multi_;
  const Command* const exec_;
  const Command* const ping_;
  const Command* const select_;
  const Command* const del_;
  const Command* const hdel_;
  const Command* const publish_;
  const Command* const spublish_;

  RequestParser parser_;
  RequestWords words_;
  std::vector<Step> steps_;
  std::vector<Request> requests_;
  size_t scanned_ = 0;  // of a transaction whose end has yet to arrive
  Event cause_ = Event::kDel;
  Question question_ = Question::kNone;
  bool torn_ = false;
  bool from_keybell_ = false;
  bool met_foreign_feed_ = false;
};

}  // namespace keybell
