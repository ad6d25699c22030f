#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "base/clock.h"
#include "http/access.h"
#include "http/backend.h"
#include "http/response.h"
#include "net/byte_stream.h"

namespace keybell::http {

// What connections need of the port that they came in by.
class Port {
 public:
  // Unless their sockets or their timers call, connections are looked at no more often than this.
  static constexpr int64_t kLookMicros = 250;

  virtual Response Answer(const Request& request, const Visitor& visitor) = 0;
  virtual void NoteReady() = 0;
  virtual int64_t timeout_micros() const = 0;

 protected:
  ~Port() = default;
};

// Takes one request at a time, and the next only once the answer has been sent.
class Connection {
 public:
  Connection(Port& port, const Backend& backend, EventLoop& loop, Socket socket, Visitor visitor);

  // Does what can be done, within the slice. Returns when to call again at the latest, or nothing
  // if it is time to close.
  std::optional<int64_t> Advance(const TimeSlice& slice);

  bool streams() const { return events_ != nullptr; }
  bool tls() const { return visitor_.peer.tls; }
  size_t unsent() const { return output_.size() + (rest_ ? rest_->left() : 0); }
  // Whether it has had its chance, and may be closed to make room.
  bool IsDispensable(int64_t now) const;

 private:
  enum class State : uint8_t {
    kReading,
    kStreaming,
    kFinishing,  // closes once its output is sent
    kRefusing,   // the same, but the peer may still be sending
    kDraining,
  };

  // These return as Advance does, with 0 if there may be more to do at once.
  std::optional<int64_t> Step(int64_t now);
  std::optional<int64_t> Send(int64_t now);
  std::optional<int64_t> TakeRequest(int64_t now);
  std::optional<int64_t> TakeEvents(int64_t now);

  bool Receive(int64_t now);
  void Respond(const Request& request, Response response);
  void TakeRest();
  void Refuse(Code code, std::string_view text);

  Port& port_;
  const Backend& backend_;
  Visitor visitor_;
  ByteStream stream_;
  State state_ = State::kReading;
  bool readable_ = true;
  bool writable_ = true;
  bool answered_ = false;
  bool unparsed_ = false;  // the input has changed since it was found incomplete
  int64_t since_;          // the start of the present wait
  Buffer input_;
  Buffer output_;
  std::unique_ptr<LongBody> rest_;  // of the answer; only while there is output

  std::unique_ptr<EventStream> events_;
  std::function<bool()> still_allowed_;
  bool chunked_ = false;
  // The output waits for the log to get this far.
  EventStream::Await await_ = EventStream::Await::kNothing;
  uint64_t awaited_position_ = 0;
};

}  // namespace keybell::http
