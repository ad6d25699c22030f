#pragma once

#include <cstdint>

#include "engine/client.h"

namespace keybell {

// Call once a request has its reply, which began when Client::output_end() was `start`. Takes the
// reply back if CLIENT REPLY says so.
inline void ApplyReplyMode(Client& client, uint64_t start) {
  using enum Client::Replies;
  if (client.replies == kOn) [[likely]] {
    return;
  }
  if (client.output_end() > start) client.output.DropLast(client.output_end() - start);
  if (client.replies == kSkipNext) {
    client.replies = kSkipThis;
  } else if (client.replies == kSkipThis && client.state != Client::State::kBlocked) {
    client.replies = kOn;
  }
}

}  // namespace keybell
