#include "engine/pause.h"

#include <utility>

#include "engine/acl/acl.h"
#include "engine/blocking.h"

namespace keybell {

void Pause::Begin(Scope scope, const Client* by) {
  if (scope == Scope::kNone) return End();
  const Scope before = std::exchange(scope_, scope);
  if (scope < before) ResumeThoseWhoStayed();
  if (before != Scope::kNone) return;
  engine_.SwitchDeferrer(*this, true);
  engine_.blocking().HoldWrites();
  // A transaction can still write, and the log must have the removal of what its writes found gone.
  if (by != nullptr && by->in_transaction) {
    engine_.SwitchWatcher(*this, true);
  } else {
    engine_.keyspace().PauseExpiry(reason_, true);
  }
}

void Pause::AfterCommand(const Call& call) {
  if (call.command.name != "exec") return;
  engine_.SwitchWatcher(*this, false);
  engine_.keyspace().PauseExpiry(reason_, true);
}

void Pause::End() {
  if (std::exchange(scope_, Scope::kNone) == Scope::kNone) return;
  engine_.SwitchDeferrer(*this, false);
  engine_.SwitchWatcher(*this, false);
  engine_.keyspace().PauseExpiry(reason_, false);
  engine_.blocking().ReleaseWrites();
  ResumeThoseWhoStayed();
}

// A pause can outlast a client's patience. Its request must not run later, beside its retries.
void Pause::ResumeThoseWhoStayed() {
  Clients& clients = engine_.clients();
  for (auto& [id, client] : clients.all()) {
    if (client.state == Client::State::kDeferred && client.role == Client::Role::kOrdinary &&
        clients.HasLeft(client)) {
      clients.Finish(client);
    }
  }
  engine_.ResumeDeferred();
}

bool Pause::MustWait(const Client& client, Database& /*db*/, const Command& command, Args args) {
  // A primary's changes must be applied, and admission lets a replica make none.
  if (client.role != Client::Role::kOrdinary) return false;
  if (scope_ != Scope::kAll && !command.Has(kWrite | kMayReplicate)) return false;
  // A refusal need not wait. A transaction may gain permissions as it runs.
  if (client.in_transaction || command.Has(kNoAuth)) return true;
  return engine_.clients().MayRunCommands(client) && Acl::Check(client, command, args).ok();
}

}  // namespace keybell
