#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/result.h"
#include "engine/job.h"
#include "net/byte_stream.h"
#include "net/event_loop.h"
#include "net/tls/context.h"

namespace keybell {

class Engine;
class Tls;

// What all outgoing links share.
class Dialer {
 public:
  Dialer(EventLoop& loop, Engine& engine, const Tls& tls);

 private:
  friend class Dial;

  EventLoop& loop_;
  const Clock& clock_;
  const Tls& tls_;
  std::string source_address_;
};

// One attempt to connect to a host, at each of its addresses in turn. Destroying it cancels it.
class Dial {
 public:
  struct Target {
    std::string host;
    int port = 0;
    bool tls = false;
    // For all of it: the look-up, the addresses and the handshake.
    int64_t timeout_micros = 10 * kMicrosPerSecond;
    // Stands in for the server's TLS settings. The certificate must then be for `host`.
    TlsContext own_context;
  };

  Dial(const Dialer& dialer, Target target);

  // Call it from a job, until it gives a socket or an error; the job must wake by wake().
  Result<std::optional<Socket>> Advance();
  Wake wake() const { return {.steady = step_ends_at_}; }

 private:
  struct Lookup;

  Status TryNextAddress(int64_t now);
  Result<bool> Establish(int64_t now);
  Result<std::unique_ptr<TlsSession>> StartTls() const;
  void Watch(Socket socket);

  const Dialer& dialer_;
  Target target_;
  int64_t ends_at_;
  int64_t step_ends_at_;
  std::shared_ptr<Lookup> lookup_;
  size_t tried_ = 0;
  std::optional<ByteStream> stream_;
  bool ready_ = false;
  bool connected_ = false;
};

}  // namespace keybell
