#pragma once

#include <cstdint>

#include "base/result.h"

namespace keybell::cluster {

// Tells a primary when changes can no longer be lost to a failover or a power cut: its log has
// synced them, if it has one, and every replica that could succeed it has them.
class Safekeeping {
 public:
  struct Mark {
    uint64_t changes = 0;  // the journal's position
    uint64_t offset = 0;   // in the replication stream
    uint64_t edits = 0;    // of the keyspace
  };

  // Call between commands: it ends the journal's unit. Stands for all changes so far, within the
  // present term, and hurries them.
  virtual Mark Begin() = 0;
  // Ask from a job. Whatever brings it nearer starts a turn.
  virtual bool IsSafe(Mark mark) = 0;
  // For a server that has save points but no log: whether its snapshot has them. It asks for one.
  // Keep asking, since nothing starts a turn for the answer. An error while snapshots fail.
  virtual Result<bool> IsSaved(Mark mark) = 0;

 protected:
  ~Safekeeping() = default;
};

}  // namespace keybell::cluster
