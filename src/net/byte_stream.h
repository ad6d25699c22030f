#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "base/descriptor.h"
#include "base/result.h"
#include "net/event_loop.h"
#include "net/tls/session.h"

namespace keybell {

// A connected socket that nothing watches yet, as Listeners and Dial hand it over.
struct Socket {
  // For a short last word, which a new socket always has room for.
  void SendAndForget(std::string_view bytes) const;

  Descriptor descriptor;
  std::unique_ptr<TlsSession> tls;  // null if it is plain
};

// Bytes to and from a peer, plain or through TLS. Nothing here waits. Destroying it closes it.
class ByteStream {
 public:
  // `callback` is called on each turn while the stream is ready in a way that is wanted, also for
  // input that TLS holds and the socket no longer shows. It may only take note.
  ByteStream(EventLoop& loop, Socket socket, std::function<void(Readiness)> callback);

  int fd() const { return watcher_.fd(); }
  void Want(Readiness wanted) { watcher_.Want(wanted); }
  // Says that at least `size` more bytes are on their way, so that they can be signalled in large
  // parts, not packet by packet. Call it again after each Read that gives bytes.
  void Expect(size_t size) {
    if (size > 0 || has_high_mark_) MoveLowMark(size);
  }
  // How many bytes the socket must then hold before it signals.
  static size_t LowMarkFor(size_t expected);

  // How much of `room` it filled, which is 0 if nothing has come. The end of input is an error.
  Result<size_t> Read(std::span<char> room);
  // How many bytes the kernel took, perhaps 0. The next call must start with the rest, unchanged.
  // Only the first kMostPiecesPerSend pieces may be looked at.
  Result<size_t> Write(std::span<const std::string_view> pieces);
  Result<size_t> Write(std::string_view bytes) { return Write({&bytes, 1}); }

  // Takes the next step of the TLS handshake, if there is one, and wants what the step after needs.
  // True once it is complete.
  Result<bool> Handshake();
  // Wants what the next step of an incomplete handshake needs.
  void AwaitHandshake();
  // Gives the socket up, with any input that TLS holds. The stream is then only good to destroy.
  Socket Release();

 private:
  void MoveLowMark(size_t expected);

  Watcher watcher_;
  std::unique_ptr<TlsSession> tls_;  // says goodbye before the watcher closes the socket
  bool has_high_mark_ = false;
};

}  // namespace keybell
