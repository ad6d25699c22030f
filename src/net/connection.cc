#include "net/connection.h"

#include <utility>

namespace keybell {

Connection::Connection(Clients& clients, Client& client, ReadyQueue& ready)
    : clients_(clients), client_(client), ready_(ready), parser_(client.input) {
  client.connection = this;
}

Connection::~Connection() {
  if (queued_) std::erase(ready_, this);
  clients_.Disconnect(client_);
}

void Connection::Enqueue() {
  if (!std::exchange(queued_, true)) ready_.push_back(this);
}

void Connection::OnInput(size_t size) {
  clients_.Received(client_, size);
  backlog_ = client_.role != Client::Role::kPrimary;
}

void Connection::OnEndOfInput() {
  input_ended_ = true;
  // At once, or a command in this very turn could hand an element to a client that has gone.
  if (client_.state == Client::State::kBlocked) clients_.Finish(client_);
}

bool Connection::Attend() {
  using enum Client::State;
  if (client_.state == kDropped) return false;
  if (!output_failed_ && client_.sendable() > 0) Write();
  if (output_failed_) {
    client_.output.Clear();
    client_.uncollected = 0;
  }
  if (input_ended_ && (client_.state == kBlocked || !backlog_)) client_.state = kFinishing;
  if (client_.state == kFinishing && client_.output.empty()) return false;
  if (has_enough_input()) Enqueue();
  // Behind an AUTH that waits there may be more than can be held before it.
  const bool holds_back = client_.state == kDeferred && (client_.role == Client::Role::kPrimary ||
                                                         !clients_.MayRunCommands(client_));
  Want({.readable = !input_ended_ && client_.state != kFinishing && !holds_back,
        .writable = client_.sendable() > 0});
  return true;
}

}  // namespace keybell
