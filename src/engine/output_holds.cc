#include "engine/output_holds.h"

#include <ranges>

#include "engine/reply_holds.h"

namespace keybell {
namespace {

const Client::Hold* LastForLog(const Client& client) {
  for (const Client::Hold& hold : std::views::reverse(client.holds)) {
    if (hold.position != ReplyHolds::kPosition) return &hold;
  }
  return nullptr;
}

}  // namespace

void OutputHolds::AwaitSync(const Client& client) {
  const uint64_t id = client.principal().id;
  if (selective_ && (chosen_ids_.empty() || chosen_ids_.back() != id)) chosen_ids_.push_back(id);
}

void OutputHolds::Hold(Client& client, uint64_t position) {
  if (client.output_end() <= client.earlier_output_end) return;
  if (const Client::Hold* last = LastForLog(client); last == nullptr) {
    held_ids_.push_back(client.id);
  } else if (last->position >= position) {
    return;
  }
  client.holds.push_back({client.earlier_output_end, position});
}

void OutputHolds::HoldAll(uint64_t position) {
  for (Client* client : clients_.awaiting_attention()) Hold(*client, position);
}

void OutputHolds::HoldChosen(uint64_t position) {
  for (const uint64_t id : chosen_ids_) {
    Client* client = clients_.Find(id);
    if (client != nullptr && position > released_) Hold(*client, position);
  }
  chosen_ids_.clear();
}

void OutputHolds::Release(uint64_t position) {
  released_ = position;
  std::erase_if(held_ids_, [&](uint64_t id) {
    Client* client = clients_.Find(id);
    if (client == nullptr) return true;
    const auto reached = [position](const Client::Hold& hold) { return hold.position <= position; };
    if (std::erase_if(client->holds, reached) > 0) clients_.Attend(*client);
    return LastForLog(*client) == nullptr;
  });
}

}  // namespace keybell
