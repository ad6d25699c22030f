#pragma once

#include <openssl/types.h>
#include <sys/epoll.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "load/options.h"
#include "load/reply.h"

namespace keybell::load {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

// A blocking connection to the server. Each wait fails after the options' patience.
class Connection {
 public:
  static Result<Connection> Open(const Options& options);
  // Asks the HTTP port for the events of the feed named `feed`, and waits for their start.
  static Result<Connection> OpenEventStream(const Options& options);

  Status Send(std::string_view requests);

  // Reads once, and calls `Status on_reply(std::string_view)` for each reply that is now whole.
  template <typename OnReply>
  Status Receive(const OnReply& on_reply) {
    KB_TRY(Read());
    std::string_view rest(buffer_.data(), filled_);
    Scan scan = ScanReply(rest, unfinished_);
    for (; scan.outcome != Scan::kPartial; scan = ScanReply(rest)) {
      if (scan.outcome == Scan::kBad) {
        return Error("the server replied {}", FirstLine(rest.substr(scan.offset)));
      }
      KB_TRY(on_reply(rest.substr(0, scan.offset)));
      rest.remove_prefix(scan.offset);
    }
    unfinished_ = scan;
    Keep(rest);
    return Ok();
  }

  // Reads once from an event stream, and counts the events. Their text must hold no braces.
  Result<int64_t> ReceiveEvents();

  // Sends a command template `times` times and waits for the replies.
  Status Run(std::string_view command, int64_t times = 1);
  Status RunRounds(std::span<const Command> round, int64_t times);

  int descriptor() const { return socket_.number(); }

 private:
  struct FreeTls {
    void operator()(SSL* session) const;
  };

  Connection(Descriptor socket, int64_t patience_ms);

  Status StartTls();
  Status Read();
  void Keep(std::string_view rest);

  Descriptor socket_;
  std::unique_ptr<SSL, FreeTls> tls_;
  std::string buffer_;
  size_t filled_ = 0;
  Scan unfinished_{Scan::kPartial};
};

// Waits for input on many connections.
class Poller {
 public:
  Poller();

  Status Watch(const Connection& connection, uint32_t tag);

  // The tags of the connections that have input; none if the time ran out.
  Result<std::span<const uint32_t>> Wait(int64_t millis);

 private:
  Descriptor epoll_;
  std::vector<epoll_event> events_;
  std::vector<uint32_t> ready_;
};

}  // namespace keybell::load
