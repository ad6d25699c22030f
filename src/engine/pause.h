#pragma once

#include <cstdint>

#include "engine/engine.h"

namespace keybell {

// Keeps the data as it is: requests that could change it wait, blocked writes are not served, and
// nothing expires or is evicted. Replicas and the link to a primary are exempt. Several pauses can
// hold at once, if each has a reason of its own.
class Pause final : private Deferrer, private CommandWatcher {
 public:
  enum class Scope : uint8_t { kNone, kWrites, kAll };

  Pause(Engine& engine, Keyspace::Pause reason) : engine_(engine), reason_(reason) {}

  Scope scope() const { return scope_; }
  // `by` is the client whose command is running, if any. Its transaction still runs to its end.
  void Begin(Scope scope, const Client* by = nullptr);
  void End();

 private:
  bool MustWait(const Client& client, Database& db, const Command& command, Args args) override;
  void AfterCommand(const Call& call) override;
  void ResumeThoseWhoStayed();

  Engine& engine_;
  Keyspace::Pause reason_;
  Scope scope_ = Scope::kNone;
};

}  // namespace keybell
