#include "net/connection.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace keybell {
namespace {

constexpr size_t kPiecesPerSend = 16;

bool WouldBlock() { return errno == EAGAIN || errno == EINTR; }

ssize_t SendPieces(int fd, std::span<const std::string_view> pieces) {
  if (pieces.size() == 1) return send(fd, pieces[0].data(), pieces[0].size(), MSG_NOSIGNAL);
  std::array<iovec, kPiecesPerSend> vectors;
  for (size_t i = 0; i < pieces.size(); ++i) {
    vectors[i] = {const_cast<char*>(pieces[i].data()), pieces[i].size()};
  }
  const msghdr message{.msg_iov = vectors.data(), .msg_iovlen = pieces.size()};
  return sendmsg(fd, &message, MSG_NOSIGNAL);
}

}  // namespace

Connection::Connection(EventLoop& loop, Descriptor socket, Clients& clients, Client& client,
                       ReadyQueue& ready)
    : clients_(clients),
      client_(client),
      ready_(ready),
      watcher_(loop, std::move(socket), [this](Readiness readiness) { OnReady(readiness); }) {
  client.connection = this;
  watcher_.Want({.readable = true});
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
  const std::span<char> room = client_.input.Reserve();
  const ssize_t size = recv(watcher_.fd(), room.data(), room.size(), 0);
  if (size > 0) {
    clients_.Received(client_, size);
    backlog_ = true;
  } else if (size == 0 || !WouldBlock()) {
    input_ended_ = true;
    // At once, or a command in this very turn could hand an element to a client that has gone.
    if (client_.state == Client::State::kBlocked) clients_.Finish(client_);
  }
}

void Connection::Send() {
  OutputQueue& output = client_.output;
  if (const size_t sendable = client_.sendable(); sendable > 0 && writable_ && !output_failed_) {
    std::array<std::string_view, kPiecesPerSend> room;
    const auto pieces = std::span(room).first(output.Peek(room, sendable));
    const ssize_t sent = SendPieces(watcher_.fd(), pieces);
    output_failed_ = sent < 0 && !WouldBlock();
    if (sent > 0) clients_.Sent(client_, sent);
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
  watcher_.Want({.readable = !input_ended_ && client_.state != kFinishing,
                 .writable = client_.sendable() > 0});
  return true;
}

}  // namespace keybell
