#include "net/connection.h"

#include <array>
#include <utility>

#include "net/sockets.h"

namespace keybell {

Connection::Connection(EventLoop& loop, Socket socket, Clients& clients, Client& client,
                       ReadyQueue& ready)
    : clients_(clients),
      client_(client),
      ready_(ready),
      parser_(client.input),
      stream_(loop, std::move(socket), [this](Readiness readiness) { OnReady(readiness); }) {
  client.connection = this;
  stream_.Want({.readable = true});
}

Connection::~Connection() {
  if (queued_) std::erase(ready_, this);
  clients_.Disconnect(client_);
}

void Connection::OnReady(Readiness readiness) {
  if (readiness.readable && !input_ended_) {
    readable_ = true;
    Enqueue();
  }
  if (readiness.writable) {
    writable_ = true;
    clients_.Attend(client_);
  }
}

void Connection::Enqueue() {
  if (!std::exchange(queued_, true)) ready_.push_back(this);
}

void Connection::Receive() {
  queued_ = false;
  clients_.Attend(client_);
  // A paused client is still read from, or one that writes all before it reads would never finish.
  if (!readable_ || (backlog_ && client_.CanRun())) return;
  readable_ = false;
  if (!backlog_) parser_.AnnounceAwaited();
  const bool was_diverting = client_.input.diverting();
  Read();
  // The end of the line comes with the argument's last bytes.
  if (was_diverting && !client_.input.diverting()) Read();
}

void Connection::Read() {
  const std::span<char> room = clients_.RoomForInput(client_);
  if (room.empty()) return;
  const Result<size_t> size = stream_.Read(room);
  if (size.ok()) {
    if (*size == 0) return;
    clients_.Received(client_, *size);
    backlog_ = client_.role != Client::Role::kPrimary;
  } else {
    input_ended_ = true;
    // At once, or a command in this very turn could hand an element to a client that has gone.
    if (client_.state == Client::State::kBlocked) clients_.Finish(client_);
  }
}

void Connection::Send() {
  OutputQueue& output = client_.output;
  if (const size_t sendable = client_.sendable(); sendable > 0 && writable_ && !output_failed_) {
    std::array<std::string_view, kMostPiecesPerSend> room;
    const auto pieces = std::span(room).first(output.Peek(room, sendable));
    const Result<size_t> sent = stream_.Write(pieces);
    output_failed_ = !sent.ok();
    if (sent.ok() && *sent > 0) clients_.Sent(client_, *sent);
    writable_ = client_.sendable() == 0;
  }
  if (output_failed_) {
    output.Clear();
    client_.uncollected = 0;
  }
}

bool Connection::Attend() {
  using enum Client::State;
  if (client_.state == kDropped) return false;
  Send();
  if (input_ended_ && (client_.state == kBlocked || !backlog_)) client_.state = kFinishing;
  if (client_.state == kFinishing && client_.output.empty()) return false;
  if (backlog_ && client_.CanRun()) Enqueue();
  const bool holds_back = client_.role == Client::Role::kPrimary && client_.state == kDeferred;
  stream_.Want({.readable = !input_ended_ && client_.state != kFinishing && !holds_back,
                .writable = client_.sendable() > 0});
  return true;
}

}  // namespace keybell
