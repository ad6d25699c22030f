#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <unordered_set>

namespace keybell {

class Clients;
struct Client;

// Keeps replies back until work elsewhere, which is numbered and ends in order, has come as far as
// they promise. Unlike blocking, it works in transactions and scripts, and a pipeline goes on.
class ReplyHolds {
 public:
  // The position of such a Client::Hold, which the log never reaches.
  static constexpr uint64_t kPosition = UINT64_MAX;

  explicit ReplyHolds(Clients& clients) : clients_(clients) {}

  // Holds the client's output of this turn, and all that follows, until `ticket` and those held
  // before it are released.
  void Hold(Client& client, uint64_t ticket);
  void ReleaseUpTo(uint64_t ticket);
  // For a promise that cannot be kept. The client that has waited longest gets the error in place
  // of all that is held, and is then closed.
  void BreakFirst(std::string_view error);
  // The same for each, and releases them.
  void BreakAll(std::string_view error);

 private:
  struct Held {
    uint64_t client_id;
    uint64_t start;
    uint64_t ticket;
  };

  void Break(const Held& held, std::string_view error);

  Clients& clients_;
  std::deque<Held> held_;
  std::unordered_set<uint64_t> broken_ids_;
};

}  // namespace keybell
