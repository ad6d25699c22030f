#pragma once

#include <cstdint>

#include "engine/call.h"

namespace keybell {

// One link of the admission chain: it may refuse a command before that runs or is queued, and again
// before its transaction runs.
class Gate {
 public:
  // Gates are asked in this order.
  enum class Stage : uint8_t { kAccess, kBusy, kRouting, kReplication, kDisk, kMemory, kFeeds };

  Stage stage() const { return stage_; }
  virtual Status Admit(const Client& client, const Command& command, Args args) = 0;

 protected:
  explicit Gate(Stage stage) : stage_(stage) {}
  ~Gate() = default;

 private:
  Stage stage_;
};

// Can make a request wait, unstarted, until Engine::ResumeDeferred. A transaction waits at its
// EXEC.
class Deferrer {
 public:
  virtual bool MustWait(const Client& client, Database& db, const Command& command, Args args) = 0;

 protected:
  ~Deferrer() = default;
};

// Hears of each command that runs, also inside a transaction or a script.
class CommandWatcher {
 public:
  // An error takes the place of the handler. Unlike a gate, this sees the data as it is by then,
  // and also replayed commands.
  virtual Status Check(const Call& /*call*/) { return Ok(); }
  virtual void BeforeCommand(const Call& /*call*/) {}
  virtual void AfterCommand(const Call& /*call*/) {}

 protected:
  ~CommandWatcher() = default;
};

}  // namespace keybell
