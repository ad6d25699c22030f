#include "net/handshakes.h"

#include <string_view>
#include <utility>

#include "base/log.h"
#include "net/sockets.h"

namespace keybell {
namespace {

void LogFailure(const Peer& peer, std::string_view cause) {
  // Health checks connect and hang up.
  Log(cause == kClosedByPeer ? LogLevel::kVerbose : LogLevel::kNotice,
      "The TLS handshake with addr={} failed: {}", peer.address, cause);
}

}  // namespace

Handshakes::Pending::Pending(EventLoop& loop, Socket socket, Peer from, const Taker& taker,
                             int64_t now)
    : stream(loop, std::move(socket), [this](Readiness) { ready = true; }),
      peer(std::move(from)),
      take(taker),
      started_at(now) {
  stream.Want({.readable = true});
}

bool Handshakes::HasPlace() const {
  return pending_.size() < kPlaces ||
         clock_.SteadyMicros() - pending_.front().started_at >= kGraceMicros;
}

void Handshakes::Add(Socket socket, Peer peer, const Taker& take) {
  if (pending_.size() == kPlaces) {
    LogFailure(pending_.front().peer, "it was slow, and others were waiting");
    pending_.pop_front();
  }
  pending_.emplace_back(loop_, std::move(socket), std::move(peer), take, clock_.SteadyMicros());
}

bool Handshakes::Step(Pending& pending) {
  const Result<bool> complete = pending.stream.Handshake();
  if (!complete.ok()) {
    LogFailure(pending.peer, complete.message());
    return true;
  }
  if (*complete) pending.take(pending.stream.Release(), std::move(pending.peer));
  return *complete;
}

void Handshakes::Advance() {
  if (pending_.empty()) return;
  const TimeSlice slice(clock_, kSliceMicros);
  while (!pending_.empty() && slice.start() - pending_.front().started_at >= kTimeLimitMicros) {
    LogFailure(pending_.front().peer, "timed out");
    pending_.pop_front();
  }
  // Those that the slice does not reach are still ready, so the loop will not sleep.
  for (auto next = pending_.begin(); next != pending_.end();) {
    const auto pending = next++;
    if (!std::exchange(pending->ready, false)) continue;
    if (Step(*pending)) pending_.erase(pending);
    if (slice.IsOver()) return;
  }
}

Wake Handshakes::wake() const {
  return {.steady = pending_.empty() ? kNever : pending_.front().started_at + kTimeLimitMicros};
}

}  // namespace keybell
