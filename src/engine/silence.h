#pragma once

#include <string_view>

#include "engine/engine.h"

namespace keybell {

// Tells a replica that the rest of its transaction raises no events.
inline constexpr std::string_view kSilenceNote = "keybell-silent";

// For keys that only come from or go to another server. While this lives, changes raise no event
// here or on replicas, and nothing expires. Its maker appends them to the journal, as one unit.
//
// Only between units, and while overdue keys expire.
class Silence {
 public:
  explicit Silence(Engine& engine) : engine_(engine) {
    engine.keyspace().KeepOverdue(true);
    engine.keyspace().observers().Mute(true);
    engine.journal().Note(0, kSilenceNote);
  }
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  ~Silence() {
    engine_.journal().Settle();
    engine_.journal().EndUnit();
    engine_.keyspace().observers().TakeRaised();
    engine_.keyspace().observers().Mute(false);
    engine_.keyspace().KeepOverdue(false);
  }

 private:
  Engine& engine_;
};

}  // namespace keybell
