#pragma once

#include <cstdint>
#include <vector>

#include "engine/clients.h"

namespace keybell {

// Keeps output back until the log is as far as the changes that it may reveal.
class OutputHolds {
 public:
  explicit OutputHolds(Clients& clients) : clients_(clients) {}

  // Holds all output of this turn until Release reaches `position`.
  void HoldAll(uint64_t position);
  void Release(uint64_t position);
  bool any() const { return !held_ids_.empty(); }

 private:
  Clients& clients_;
  std::vector<uint64_t> held_ids_;
};

}  // namespace keybell
