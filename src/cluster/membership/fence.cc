#include "cluster/membership/fence.h"

#include <utility>

#include "cluster/view.h"
#include "engine/blocking.h"

namespace keybell::cluster {

void Fence::Set(bool up) {
  if (std::exchange(up_, up) == up) return;
  engine_.SwitchGate(*this, up);
  engine_.keyspace().PauseExpiry(Keyspace::Pause::kLease, up);
  if (!up) return;
  // Or workers would wait here for ever, while another primary has their records.
  for (auto& [id, client] : engine_.clients().all()) {
    if (Blocking::IsInterruptible(client)) {
      engine_.blocking().Unblock(client, Error(kClusterDown));
    }
  }
}

void Fence::WithholdReplies() {
  for (auto& [id, client] : engine_.clients().all()) {
    if (client.role == Client::Role::kOrdinary &&
        (client.output_end() > client.earlier_output_end || !client.holds.empty())) {
      engine_.clients().Drop(client);
    }
  }
}

Status Fence::Admit(const Client& /*client*/, const Command& command, Args /*args*/) {
  const bool promises = command.name == "wait" || command.name == "waitaof";
  return promises || command.Has(kWrite | kMayReplicate) ? Error(kClusterDown) : Ok();
}

}  // namespace keybell::cluster
