#pragma once

#include "engine/engine.h"

namespace keybell {

// Repeats the commands of a log or of a primary, which Redis, Valkey or Keybell may have written.
class Replayer {
 public:
  explicit Replayer(Engine& engine) : engine_(engine) {
    client_.in_transaction = true;  // so that nothing blocks
  }

  Client& client() { return client_; }
  const Client& client() const { return client_; }

  // `command` is what CommandTable::ResolveLogged gives. Errors name the command and its key.

  // What Run would refuse whatever the data is.
  static Status Check(const Command* command, Args args);
  Status Run(const Command* command, Args args);
  // Without any check.
  Status Invoke(const Command& command, Args args);

 private:
  Engine& engine_;
  Client client_;
};

}  // namespace keybell
