#pragma once

#include <cstdint>
#include <list>
#include <string>
#include <string_view>

#include "cluster/bus/bus_figures.h"
#include "cluster/bus/node_link.h"
#include "engine/hooks.h"
#include "engine/reply_holds.h"

namespace keybell::cluster {

// Takes what clients publish on a replica to its primary. The client's reply waits for the
// primary's. If the message may not have been published, it gets an error and is closed.
class Courier final : private Deferrer {
 public:
  Courier(const Commons& commons, BusFigures& figures) : commons_(commons), figures_(figures) {}

  Status Carry(Client& client, std::string_view channel, std::string_view payload);
  Wake Run(int64_t now);

 private:
  struct Route {
    Route(const Commons& commons, const Member& primary);

    NodeLink link;
    ReplyHolds replies;
    // These count messages.
    uint64_t sent = 0;
    uint64_t answered = 0;
    bool awaits_heartbeat = false;
    int64_t next_heartbeat = 0;
    int64_t kept_until = kNever;
  };

  bool MustWait(const Client& client, Database& db, const Command& command, Args args) override;

  Status Advance(Route& route, int64_t now);
  // Returns the error for the clients whose messages were under way.
  std::string NoteTrouble(const Route& route, std::string_view cause, int64_t now);
  void SetCongested(bool congested);

  const Commons commons_;
  BusFigures& figures_;
  // The last is in use. Those to earlier primaries only wait for their answers.
  std::list<Route> routes_;
  bool congested_ = false;

  // For a moment after a failure, messages for that node are refused with its cause.
  std::string trouble_;
  std::string troubled_id_;
  int64_t troubled_until_ = 0;
};

}  // namespace keybell::cluster
