#include "replication/server_network.h"

#include <utility>

#include "net/sockets.h"

namespace keybell {

void ServerNetwork::StartDial(const Address& primary, int64_t timeout_micros) {
  dial_.emplace(server_.dialer(), Dial::Target{primary.host, primary.port,
                                               server_.tls().for_replication(), timeout_micros});
}

Result<Client*> ServerNetwork::ContinueDial(Wake& wake) {
  KB_TRY(std::optional<Socket> socket, dial_->Advance());
  wake = dial_->wake();
  if (!socket) return nullptr;
  dial_.reset();
  Peer peer = PeerOf(socket->descriptor.get());
  peer.tls = socket->tls != nullptr;
  Client& client = engine_.clients().ConnectToPrimary(std::move(peer));
  server_.Attach(*std::move(socket), client);
  return &client;
}

int64_t ServerNetwork::port() {
  const Listeners& listeners = server_.listeners();
  const bool tls = server_.tls().for_replication() && listeners.tls_port() != 0;
  return tls ? listeners.tls_port() : listeners.port();
}

}  // namespace keybell
