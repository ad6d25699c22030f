#include "engine/output_holds.h"

namespace keybell {

void OutputHolds::HoldAll(uint64_t position) {
  for (Client* client : clients_.awaiting_attention()) {
    if (client->output_end() <= client->earlier_output_end) continue;
    if (client->holds.empty()) {
      held_ids_.push_back(client->id);
    } else if (client->holds.back().position >= position) {
      continue;
    }
    client->holds.push_back({client->earlier_output_end, position});
  }
}

void OutputHolds::Release(uint64_t position) {
  std::erase_if(held_ids_, [&](uint64_t id) {
    Client* client = clients_.Find(id);
    if (client == nullptr) return true;
    const auto reached = [position](const Client::Hold& hold) { return hold.position <= position; };
    if (std::erase_if(client->holds, reached) > 0) clients_.Attend(*client);
    return client->holds.empty();
  });
}

}  // namespace keybell
