#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>

#include "engine/client.h"
#include "engine/job.h"

namespace keybell {

// Clients that have disconnected, and that held too much for it to be given up in one step. They
// stay in memory, dropped and unlisted, until that is done.
class Departures {
 public:
  // Gives up a little, and returns whether there may be more.
  using Step = std::function<bool()>;

  bool empty() const { return waiting_.empty(); }
  // Takes the first steps at once.
  void Begin(const Client& client, Step step);
  // Destroys the client, unless some of its steps are left.
  void Take(std::map<uint64_t, Client>::node_type client);
  // A job.
  Wake Continue(const TimeSlice& slice);

 private:
  struct Waiting {
    uint64_t client_id;
    Step step;
  };

  std::deque<Waiting> waiting_;  // one client's are adjacent
  std::map<uint64_t, Client> departed_;
};

}  // namespace keybell
