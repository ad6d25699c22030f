#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "engine/client.h"
#include "engine/hooks.h"
#include "feeds/catalog.h"

namespace keybell {

// PUBLISH or SPUBLISH.
bool IsPublication(const Command& command);

// Refuses a command before it changes anything, if a record of it could not be kept.
class FeedAdmission final : public Gate {
 public:
  FeedAdmission(FeedCommons& commons, FeedCatalog& catalog);

  Status Admit(const Client& client, const Command& command, Args args) override;
  // Which feeds are full must be found anew, before the next write.
  void Unsettle() { settled_for_limit_.reset(); }
  // The same for one feed.
  void Unsettle(const Feed& feed);

 private:
  void Settle(size_t limit);
  Status AdmitPublication(const Client& client, Args args);
  Status AdmitTransaction(const Client& client);
  Status Appeal(const Client& client, const Command& command, Status refusal);
  bool AnyQueued(const Client& client, FunctionRef<bool(int db, const Command&, Args)> test) const;
  bool DrainsAFullFeed(const Client& client) const;
  Feed* FindObstacle(int db, const Command& command, Args args, bool queued);
  bool DrainsAFullFeed(int db, const Command& command, Args args) const;

  FeedCommons& commons_;
  FeedCatalog& catalog_;
  FeedCatalog::Found found_;
  // As these, a message asks the other gates whether it may be written.
  Client writer_;
  Command write_;
  bool writer_is_queued_ = false;
  std::set<std::pair<int, std::string>> unsettled_;  // though all others are settled
  std::optional<size_t> settled_for_limit_;          // maxmemory, which default bounds follow
};

}  // namespace keybell
