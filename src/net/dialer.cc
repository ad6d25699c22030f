#include "net/dialer.h"

#include <utility>
#include <vector>

#include "engine/engine.h"
#include "net/sockets.h"
#include "net/tls/tls.h"

namespace keybell {

Dialer::Dialer(EventLoop& loop, Engine& engine, const Tls& tls)
    : loop_(loop), clock_(engine.clock()), tls_(tls) {
  engine.settings().Add({"bind-source-addr", TextValue(source_address_),
                         "The local address of outgoing connections; empty lets the host choose."});
}

struct Dial::Lookup {
  void Run() { found = FindRoutes(host, port, source); }

  std::string host;
  int port;
  std::string source;
  Result<std::vector<Route>> found = std::vector<Route>();
  bool done = false;  // only the loop's thread uses this, and `found` only once it is set
};

Dial::Dial(const Dialer& dialer, Target target)
    : dialer_(dialer),
      target_(std::move(target)),
      ends_at_(dialer.clock_.SteadyMicros() + target_.timeout_micros),
      step_ends_at_(ends_at_),
      lookup_(
          std::make_shared<Lookup>(Lookup{target_.host, target_.port, dialer.source_address_})) {
  // An address must not queue behind look-ups that hang.
  if (IsIpAddress(lookup_->host) && (lookup_->source.empty() || IsIpAddress(lookup_->source))) {
    lookup_->Run();
    lookup_->done = true;
    step_ends_at_ = Wake::Now().steady;
    return;
  }
  const std::weak_ptr<Lookup> wanted = lookup_;
  dialer.loop_.RunInBackground(
      [wanted] {
        if (const auto lookup = wanted.lock()) lookup->Run();
      },
      [wanted] {
        if (const auto lookup = wanted.lock()) lookup->done = true;
      });
}

Result<std::optional<Socket>> Dial::Advance() {
  const int64_t now = dialer_.clock_.SteadyMicros();
  if (!lookup_->done) {
    if (now >= ends_at_) return Error("cannot find {}: timed out", target_.host);
    return std::nullopt;
  }
  if (!lookup_->found.ok()) return Error(lookup_->found.message());
  for (;;) {
    Status failure = stream_ ? Ok() : TryNextAddress(now);
    if (failure.ok()) {
      Result<bool> established = Establish(now);
      if (established.ok() && *established) return stream_->Release();
      if (established.ok()) return std::nullopt;
      failure = std::move(established).status();
    }
    stream_.reset();
    if (tried_ == lookup_->found->size() || now >= ends_at_) {
      return Error("cannot connect to {} port {}: {}", target_.host, target_.port,
                   failure.message());
    }
  }
}

Status Dial::TryNextAddress(int64_t now) {
  const std::vector<Route>& routes = *lookup_->found;
  // An address that never answers leaves time for the others.
  step_ends_at_ = now + (ends_at_ - now) / static_cast<int64_t>(routes.size() - tried_);
  connected_ = false;
  KB_TRY(Descriptor socket, StartConnecting(routes[tried_++]));
  Watch({std::move(socket)});
  stream_->Want({.writable = true});
  return Ok();
}

void Dial::Watch(Socket socket) {
  ready_ = false;
  stream_.emplace(dialer_.loop_, std::move(socket), [this](Readiness) { ready_ = true; });
}

Result<std::unique_ptr<TlsSession>> Dial::StartTls() const {
  if (!target_.own_context) return dialer_.tls_.Connect(stream_->fd(), target_.host);
  auto session = std::make_unique<TlsSession>(*target_.own_context, stream_->fd(), target_.host);
  KB_TRY(session->RequireHost(target_.host));
  return session;
}

Result<bool> Dial::Establish(int64_t now) {
  if (std::exchange(ready_, false)) {
    if (!std::exchange(connected_, true)) {
      constexpr int kKeepaliveSeconds = 300;
      KB_TRY(OutcomeOfConnecting(stream_->fd()));
      TuneTcp(stream_->fd(), kKeepaliveSeconds);
      if (!target_.tls) return true;
      KB_TRY(auto session, StartTls());
      Watch({stream_->Release().descriptor, std::move(session)});
      step_ends_at_ = ends_at_;
    }
    const Result<bool> complete = stream_->Handshake();
    if (!complete.ok()) return Error("the TLS handshake failed: {}", complete.message());
    if (*complete) return true;
  }
  if (now < step_ends_at_) return false;
  return Error(connected_ ? "the TLS handshake timed out" : "timed out");
}

}  // namespace keybell
