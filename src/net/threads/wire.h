#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/buffer_vector.h"
#include "net/byte_stream.h"
#include "net/event_loop.h"
#include "net/threads/mail.h"
#include "resp/request_parser.h"

namespace keybell {

// An I/O thread's end of a RelayedConnection: the socket, and the orders that wait for it.
class Wire {
 public:
  // What the wires of one thread share.
  struct Desk {
    BufferVector<Wire*> ready;  // each at most once; null if it has closed since
    Reports reports;
    RequestWords words;
    // The bytes in reports, posted or not, that the command thread has yet to collect.
    std::atomic<size_t> uncollected = 0;
  };

  Wire(EventLoop& loop, Desk& desk, uint64_t client, Socket socket);
  ~Wire();

  void StartWrite(std::span<const std::string_view> pieces);
  void StartRead(const Orders::Read& order);
  // Call when it is taken from the ready list.
  void Serve();

 private:
  void OnReady(Readiness readiness);
  void Write();
  void Read();
  Result<size_t> ReadIntoReport();
  void Watch() { stream_.Want({.readable = listening_, .writable = !unsent_.empty()}); }

  Desk& desk_;
  uint64_t client_;
  ByteStream stream_;
  BufferVector<std::string_view> unsent_;
  Orders::Read read_{};
  bool reading_ = false;
  // It goes on between reads, until input comes too early: changing it takes system calls.
  bool listening_ = false;
  Readiness ready_;
};

}  // namespace keybell
