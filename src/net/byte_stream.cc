#include "net/byte_stream.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/bytes.h"
#include "net/sockets.h"

namespace keybell {

void Socket::SendAndForget(std::string_view bytes) const {
  static_cast<void>(tls ? tls->Write({&bytes, 1}) : SendSome(descriptor.get(), {&bytes, 1}));
}

ByteStream::ByteStream(EventLoop& loop, Socket socket, std::function<void(Readiness)> callback)
    : watcher_(loop, std::move(socket.descriptor), std::move(callback)),
      tls_(std::move(socket.tls)) {
  if (tls_) watcher_.SetHasInput(tls_->has_input());
}

size_t ByteStream::LowMarkFor(size_t expected) {
  constexpr size_t kHighest = 512 * kKiB;
  // TLS may have taken most of a record from the socket already.
  constexpr size_t kMargin = 32 * kKiB;
  return expected < 2 * kMargin ? 1 : std::min(std::bit_floor(expected - kMargin), kHighest);
}

void ByteStream::MoveLowMark(size_t expected) {
  const size_t mark = LowMarkFor(expected);
  // A high mark is set each time, since the sweep of clients lowers it for a slow sender.
  const bool was_high = std::exchange(has_high_mark_, mark > 1);
  if (was_high || has_high_mark_) SignalInputFrom(fd(), static_cast<int>(mark));
}

Result<size_t> ByteStream::Read(std::span<char> room) {
  if (!tls_) return ReceiveSome(fd(), room);
  Result<size_t> size = tls_->Read(room);
  watcher_.SetHasInput(tls_->has_input());
  return size;
}

Result<size_t> ByteStream::Write(std::span<const std::string_view> pieces) {
  return tls_ ? tls_->Write(pieces) : SendSome(fd(), pieces);
}

Result<bool> ByteStream::Handshake() {
  if (!tls_) return true;
  KB_TRY(const bool complete, tls_->Handshake());
  if (!complete) AwaitHandshake();
  watcher_.SetHasInput(tls_->has_input());
  return complete;
}

void ByteStream::AwaitHandshake() {
  Want({.readable = !tls_->has_unsent(), .writable = tls_->has_unsent()});
}

Socket ByteStream::Release() { return {watcher_.Release(), std::move(tls_)}; }

}  // namespace keybell
