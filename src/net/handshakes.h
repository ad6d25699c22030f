#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "base/clock.h"
#include "base/result.h"
#include "base/worker.h"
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

  // From now on a thread takes the steps, each of which can cost a millisecond.
  void UseThread();

  bool HasPlace() const;
  // Only if it has a place. `take` must outlive this.
  void Add(Socket socket, Peer peer, const Taker& take);

  // Works for a slice, and hands over those that are through.
  void Advance();
  Wake wake() const;

 private:
  struct Pending {
    uint64_t number;
    Peer peer;
    const Taker& take;
    int64_t started_at;
    std::unique_ptr<ByteStream> stream = {};  // null while the thread has the socket
    bool ready = false;
  };

  using Place = std::list<Pending>::iterator;

  void Watch(Pending& pending, Socket socket);
  void StepOnThread(Pending& pending);
  // Acts on the outcome of a step.
  void Conclude(Place pending, const Result<bool>& complete);

  EventLoop& loop_;
  const Clock& clock_;
  std::list<Pending> pending_;  // the oldest first
  uint64_t added_ = 0;
  std::unique_ptr<Worker> worker_;
};

}  // namespace keybell
