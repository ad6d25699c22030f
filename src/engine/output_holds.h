#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "engine/clients.h"
#include "engine/journal.h"

namespace keybell {

// Keeps output back until the log is as far as the changes that it may reveal.
class OutputHolds {
 public:
  OutputHolds(Clients& clients, const Journal& journal) : clients_(clients), journal_(journal) {}

  // Under `appendfsync auto`, some changes must survive a power cut before anybody learns of them.

  // Makes the running unit one of those, and returns a mark for it.
  uint64_t DemandSync() { return demanded_ = journal_.position() + 1; }
  bool IsUnsynced(uint64_t mark) const {
    return selective_ && std::min(mark, journal_.position()) > released_;
  }
  // Whether there is a log, under that setting.
  bool selective() const { return selective_; }
  bool sync_demanded() const { return IsUnsynced(demanded_); }
  // Makes this turn's output to the client wait for a sync of all changes so far.
  void AwaitSync(const Client& client);

  // The rest is for the log. Positions are the journal's.

  void set_selective(bool selective) { selective_ = selective; }
  // These hold output of this turn until Release reaches `position`: all, or what AwaitSync chose.
  void HoldAll(uint64_t position);
  void HoldChosen(uint64_t position);
  void Release(uint64_t position);
  bool any() const { return !held_ids_.empty(); }

 private:
  void Hold(Client& client, uint64_t position);

  Clients& clients_;
  const Journal& journal_;
  std::vector<uint64_t> held_ids_;
  std::vector<uint64_t> chosen_ids_;
  bool selective_ = false;
  uint64_t demanded_ = 0;
  uint64_t released_ = 0;
};

}  // namespace keybell
