#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <string>

#include "base/clock.h"
#include "engine/client.h"
#include "engine/job.h"
#include "net/byte_stream.h"
#include "net/event_loop.h"

namespace keybell {

// Accepted peers that are still in their TLS handshake. Nothing is known of them yet, so they get
// little time and few places.
class Handshakes {
 public:
  using Taker = std::function<void(Socket, Peer)>;

  static constexpr size_t kPlaces = 256;
  static constexpr int64_t kTimeLimitMicros = 10 * kMicrosPerSecond;
  // After this long, a peer gives up its place to one that waits.
  static constexpr int64_t kGraceMicros = 2 * kMicrosPerSecond;

  Handshakes(EventLoop& loop, const Clock& clock) : loop_(loop), clock_(clock) {}

  bool HasPlace() const;
  // Only if it has a place. `take` must outlive this.
  void Add(Socket socket, Peer peer, const Taker& take);

  // Works for a slice, and hands over those that are through.
  void Advance();
  Wake wake() const;

 private:
  struct Pending {
    Pending(EventLoop& loop, Socket socket, Peer from, const Taker& taker, int64_t now);

    ByteStream stream;
    Peer peer;
    const Taker& take;
    int64_t started_at;
    bool ready = false;
  };

  // Whether it is over, either way.
  static bool Step(Pending& pending);

  EventLoop& loop_;
  const Clock& clock_;
  std::list<Pending> pending_;  // the oldest first
};

}  // namespace keybell
