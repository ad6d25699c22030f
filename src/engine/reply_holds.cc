#include "engine/reply_holds.h"

#include <algorithm>

#include "engine/clients.h"

namespace keybell {

void ReplyHolds::Hold(Client& client, uint64_t ticket) {
  const uint64_t start = client.earlier_output_end;
  if (!held_.empty() && held_.back().client_id == client.id && held_.back().start == start) {
    held_.back().ticket = std::max(held_.back().ticket, ticket);
    return;
  }
  held_.push_back({client.id, start, ticket});
  client.holds.push_back({start, kPosition});
}

void ReplyHolds::ReleaseUpTo(uint64_t ticket) {
  for (; !held_.empty() && held_.front().ticket <= ticket; held_.pop_front()) {
    Client* client = clients_.Find(held_.front().client_id);
    if (client == nullptr) continue;
    client->holds.erase(std::ranges::find_if(client->holds, [this](const Client::Hold& hold) {
      return hold.position == kPosition && hold.start == held_.front().start;
    }));
    clients_.Attend(*client);
  }
  if (held_.empty() && !broken_ids_.empty()) broken_ids_.clear();
}

void ReplyHolds::Break(const Held& held, std::string_view error) {
  Client* client = clients_.Find(held.client_id);
  if (client == nullptr || !broken_ids_.insert(client->id).second) return;
  client->output.DropLast(client->output_end() - std::min(held.start, client->output_end()));
  client->reply().Error(error);
  clients_.Finish(*client);
}

void ReplyHolds::BreakFirst(std::string_view error) {
  if (!held_.empty()) Break(held_.front(), error);
}

void ReplyHolds::BreakAll(std::string_view error) {
  for (const Held& held : held_) Break(held, error);
  ReleaseUpTo(UINT64_MAX);
}

}  // namespace keybell
