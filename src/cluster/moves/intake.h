#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "engine/engine.h"
#include "keyspace/slots.h"

namespace keybell::cluster {

// Stores the keys that a move brings, silently and through the journal. It never evicts for them.
class Intake {
 public:
  Intake(Engine& engine, const SlotSet& slots);

  // Takes the next bytes of a CommandQueue. After an error it is only good to destroy.
  Status Take(std::string_view bytes);
  uint64_t received() const { return received_; }
  // The start of a command, whose end has yet to come.
  std::string_view unfinished() const { return input_.view(); }
  // Whether a snapshot is reading the value that the next bytes may add to. It resumes deferred
  // commands when it has done.
  bool AwaitsSnapshot() const;

  // Whether that much more would be well within `maxmemory`.
  Status CheckRoom(size_t size) const;

 private:
  Status Apply(Args words);
  Status Run(const Command& command, Args words);
  Status Reserve(std::string_view key, std::string_view size_text);
  Status AddLibrary(std::string_view code);

  Engine& engine_;
  SlotSet slots_;
  Client client_;
  InputBuffer input_;
  RequestParser parser_;
  RequestWords words_;
  uint64_t received_ = 0;
  std::string last_key_;
};

}  // namespace keybell::cluster
