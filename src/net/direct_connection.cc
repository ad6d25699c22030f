#include "net/direct_connection.h"

#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "net/sockets.h"

namespace keybell {
namespace {

// Up to here, polling a connection again costs less than ceasing to watch it until its turn.
constexpr size_t kVeryLongQueue = 512;

}  // namespace

DirectConnection::DirectConnection(EventLoop& loop, Socket socket, Clients& clients, Client& client,
                                   ReadyQueue& ready, ThreadFigures& figures)
    : Connection(clients, client, ready),
      figures_(figures),
      stream_(loop, std::move(socket), [this, &ready](Readiness readiness) {
        // Or each turn would poll all that wait, and a round would cost their number squared.
        if (readable_ && ready.size() > kVeryLongQueue) stream_.Want({.writable = !writable_});
        OnReady(readiness);
      }) {
  ++figures.clients;
  stream_.Want({.readable = true});
}

void DirectConnection::OnReady(Readiness readiness) {
  if (readiness.readable && !input_ended()) {
    readable_ = true;
    Enqueue();
  }
  if (readiness.writable) {
    writable_ = true;
    clients().Attend(client());
  }
}

void DirectConnection::Read() {
  if (!readable_ || has_enough_input()) return;
  readable_ = false;
  if (!has_backlog()) parser().AnnounceAwaited();
  const bool was_diverting = client().input.diverting();
  ReadOnce();
  // The end of the line comes with the argument's last bytes.
  if (was_diverting && !client().input.diverting()) ReadOnce();
  stream_.Expect(client().input.missing());
}

void DirectConnection::ReadOnce() {
  const std::span<char> room = clients().RoomForInput(client());
  if (room.empty()) return;
  const Result<size_t> size = stream_.Read(room);
  if (!size.ok()) return OnEndOfInput();
  if (*size == 0) return;
  ++figures_.reads;
  OnInput(*size);
}

void DirectConnection::Write() {
  if (!writable_) return;
  std::array<std::string_view, kMostPiecesPerSend> room;
  const auto pieces = std::span(room).first(client().output.Peek(room, client().sendable()));
  const Result<size_t> sent = stream_.Write(pieces);
  if (!sent.ok()) return OnFailedOutput();
  if (*sent > 0) {
    ++figures_.writes;
    clients().Sent(client(), *sent);
  }
  writable_ = client().sendable() == 0;
}

}  // namespace keybell
