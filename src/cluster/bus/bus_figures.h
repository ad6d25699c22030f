#pragma once

#include <cstdint>

namespace keybell::cluster {

// For INFO.
struct BusFigures {
  uint64_t sent = 0;
  uint64_t received = 0;
  uint64_t handed_over = 0;
  // Links to a primary that broke while they carried subscriptions.
  uint64_t links_lost = 0;
};

}  // namespace keybell::cluster
