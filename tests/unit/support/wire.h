#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "support/simulated_network.h"
#include "support/stored_server.h"

namespace keybell {

// Carries the bytes of a replica's link, one way at a time, and ends it if either end has.
class Wire {
 public:
  void CarryToPrimary(StoredServer& replica, StoredServer& primary) {
    Client* link = replica.network().link();
    if (link == nullptr) return;
    if (!far_end_) far_end_ = primary.Connect();
    const std::string bytes = TakeOutput(replica.engine(), *link);
    far_end_->client().bytes_received += bytes.size();
    RequestParser parser;
    for (std::string_view rest = bytes; !rest.empty();) {
      RequestWords request;
      rest.remove_prefix(parser.Parse(rest, {kMiB, true}, request).size);
      far_end_->Send({request.words.begin(), request.words.end()});
    }
  }

  void CarryToReplica(StoredServer& replica, StoredServer& primary) {
    Client* link = replica.network().link();
    if (link == nullptr || !far_end_) return;
    Client& far_end = far_end_->client();
    if (link->state == Client::State::kDropped || far_end.state == Client::State::kDropped) {
      Close();
      return replica.engine().clients().Disconnect(*link);
    }
    const std::string bytes = TakeOutput(primary.engine(), far_end);
    CopyTo(link->input.Reserve(bytes.size()), bytes);
    replica.engine().clients().Received(*link, bytes.size());
  }

  // Closes the primary's end.
  void Close() {
    if (far_end_) std::exchange(far_end_, std::nullopt)->Close();
  }

 private:
  static std::string TakeOutput(Engine& engine, Client& client) {
    std::string bytes;
    for (std::string_view piece; client.sendable() > 0;) {
      client.output.Peek({&piece, 1}, client.sendable());
      bytes += piece;
      engine.clients().Sent(client, piece.size());
    }
    return bytes;
  }

  std::optional<Session> far_end_;
};

}  // namespace keybell
