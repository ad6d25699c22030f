#include "net/handshakes.h"

#include <pthread.h>

#include <algorithm>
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

void Handshakes::UseThread() {
  worker_ = MakeThreadWorker([this] { loop_.Wake(); });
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
  pending_.push_back({++added_, std::move(peer), take, clock_.SteadyMicros()});
  Watch(pending_.back(), std::move(socket));
}

void Handshakes::Watch(Pending& pending, Socket socket) {
  pending.stream = std::make_unique<ByteStream>(loop_, std::move(socket),
                                                [&pending](Readiness) { pending.ready = true; });
  pending.stream->AwaitHandshake();
}

void Handshakes::StepOnThread(Pending& pending) {
  struct Step {
    Socket socket;
    Result<bool> complete = false;
  };
  const auto step = std::make_shared<Step>(Step{pending.stream->Release()});
  pending.stream = nullptr;
  worker_->Post(
      [step] {
        pthread_setname_np(pthread_self(), "keybell-tls");
        step->complete = step->socket.tls->Handshake();
        return Ok();
      },
      [this, step, number = pending.number](Status) {
        const auto place = std::ranges::find(pending_, number, &Pending::number);
        if (place == pending_.end()) return;  // it has run out of time
        Watch(*place, std::move(step->socket));
        Conclude(place, step->complete);
      });
}

void Handshakes::Conclude(Place pending, const Result<bool>& complete) {
  if (!complete.ok()) {
    LogFailure(pending->peer, complete.message());
  } else if (*complete) {
    pending->take(pending->stream->Release(), std::move(pending->peer));
  } else {
    return;
  }
  pending_.erase(pending);
}

void Handshakes::Advance() {
  if (worker_) worker_->Poll();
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
    if (worker_) {
      StepOnThread(*pending);
    } else {
      Conclude(pending, pending->stream->Handshake());
    }
    if (slice.IsOver()) return;
  }
}

Wake Handshakes::wake() const {
  return {.steady = pending_.empty() ? kNever : pending_.front().started_at + kTimeLimitMicros};
}

}  // namespace keybell
