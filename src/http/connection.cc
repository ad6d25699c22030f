#include "http/connection.h"

#include <sys/socket.h>

#include <algorithm>
#include <utility>

#include "engine/engine.h"

namespace keybell::http {
namespace {

constexpr int64_t kHeadMicros = 10 * kMicrosPerSecond;
constexpr int64_t kGraceMicros = kMicrosPerSecond;
constexpr int kHeartbeatsPerTimeout = 5;

std::optional<int64_t> Until(int64_t deadline, int64_t now) {
  return now < deadline ? std::optional(deadline) : std::nullopt;
}

}  // namespace

Connection::Connection(Port& port, const Backend& backend, EventLoop& loop, Socket socket,
                       Visitor visitor)
    : port_(port),
      backend_(backend),
      visitor_(std::move(visitor)),
      stream_(loop, std::move(socket),
              [this](Readiness readiness) {
                readable_ |= readiness.readable;
                writable_ |= readiness.writable;
                port_.NoteReady();
              }),
      since_(backend.engine().clock().SteadyMicros()) {}

bool Connection::IsDispensable(int64_t now) const {
  if (state_ == State::kDraining) return true;
  if (streams()) return false;
  if (!output_.empty()) return now - since_ >= kGraceMicros;
  if (state_ != State::kReading) return false;
  return (answered_ && input_.empty()) || now - since_ >= kGraceMicros;
}

std::optional<int64_t> Connection::Advance(const TimeSlice& slice) {
  std::optional<int64_t> again_at;
  do {
    again_at = Step(slice.start());
  } while (again_at == 0 && !slice.IsOver());
  // A stream listens only to learn that its reader has gone.
  stream_.Want(
      {.readable = output_.empty() || state_ == State::kStreaming, .writable = !writable_});
  return again_at;
}

std::optional<int64_t> Connection::Step(int64_t now) {
  if (state_ == State::kStreaming || state_ == State::kDraining) {
    if (!Receive(now)) return std::nullopt;
    input_.Clear();
  }
  if (!output_.empty()) return Send(now);
  switch (state_) {
    case State::kReading:
      return TakeRequest(now);
    case State::kStreaming:
      return TakeEvents(now);
    case State::kFinishing:
      break;
    case State::kRefusing:
      // Closing on unread input resets the connection, which can cost the peer our answer.
      if (!tls()) shutdown(stream_.fd(), SHUT_WR);
      state_ = State::kDraining;
      [[fallthrough]];
    case State::kDraining:
      return Until(since_ + kGraceMicros, now);
  }
  return std::nullopt;
}

bool Connection::Receive(int64_t now) {
  constexpr size_t kRoom = 4 * kKiB;
  if (!readable_) return true;
  const Result<size_t> size = stream_.Read({input_.Reserve(kRoom), kRoom});
  if (!size.ok()) return false;
  readable_ = *size == kRoom;
  if (*size == 0) return true;
  if (state_ == State::kReading && answered_ && input_.empty()) since_ = now;
  input_.Commit(*size);
  unparsed_ = true;
  return true;
}

std::optional<int64_t> Connection::Send(int64_t now) {
  if (!backend_.HasLogged(awaited_position_, await_)) {
    // The log is written at the end of this turn. A finished sync brings a turn of its own.
    const bool fresh = now == since_;
    return now + (fresh ? Port::kLookMicros : kGraceMicros);
  }
  if (std::exchange(await_, EventStream::Await::kNothing) != EventStream::Await::kNothing) {
    since_ = now;
  }
  if (writable_) {
    const Result<size_t> size = stream_.Write(output_.view());
    if (!size.ok()) return std::nullopt;
    writable_ = *size == output_.size();
    output_.Consume(*size);
    if (*size > 0) since_ = now;
  }
  if (!output_.empty()) return Until(since_ + port_.timeout_micros(), now);
  if (state_ != State::kStreaming) output_.Clear();
  TakeRest();
  return 0;
}

void Connection::TakeRest() {
  if (!rest_) return;
  output_.Append(rest_->Next());
  if (rest_->left() == 0) rest_.reset();
}

std::optional<int64_t> Connection::TakeRequest(int64_t now) {
  using enum ParsedRequest::Outcome;
  if (!unparsed_ && !Receive(now)) return std::nullopt;
  if (std::exchange(unparsed_, false)) {
    const auto [outcome, request] = ParseRequest(input_.view());
    if (outcome == kComplete) {
      input_.Consume(request.size);
      unparsed_ = !input_.empty();
      Respond(request, port_.Answer(request, visitor_));
    } else if (outcome == kTooLarge) {
      Refuse(Code::kHeadTooLarge, "A request's line and headers may have 16 kB.");
    } else if (outcome == kMalformed) {
      Refuse(Code::kBadRequest, "This port speaks HTTP/1.1, and that was no valid request.");
    }
    if (outcome != kIncomplete) since_ = now;
    return 0;
  }
  const int64_t timeout = port_.timeout_micros();
  const bool idle = answered_ && input_.empty();
  const auto deadline = Until(since_ + (idle ? timeout : std::min(timeout, kHeadMicros)), now);
  if (deadline || input_.empty()) return deadline;
  Refuse(Code::kRequestTimeout, "The request took too long.");
  since_ = now;
  return 0;
}

void Connection::Refuse(Code code, std::string_view text) {
  Respond({}, Response::Text(code, text));
  state_ = State::kRefusing;
}

void Connection::Respond(const Request& request, Response response) {
  const bool wants_body = request.method != "HEAD";
  const bool streams = response.events && wants_body;
  const bool keep_alive = request.keep_alive && !request.has_body && !streams;
  chunked_ = response.events && !request.old_version;
  answered_ = true;
  const int64_t seconds = backend_.engine().clock().WallMicros() / kMicrosPerSecond;
  output_.Append(response.Head(keep_alive, chunked_, seconds));
  if (wants_body) {
    output_.Append(response.body);
    rest_ = std::move(response.rest);
    TakeRest();
  }
  if (streams) {
    state_ = State::kStreaming;
    events_ = std::move(response.events);
    still_allowed_ = std::move(response.still_allowed);
  } else if (!keep_alive) {
    state_ = request.has_body ? State::kRefusing : State::kFinishing;
  }
}

std::optional<int64_t> Connection::TakeEvents(int64_t now) {
  EventStream::Step step{.over = true};
  if (still_allowed_()) {
    step = events_->Next(output_, now);
  } else if (!events_->in_event()) {
    AppendEnd(output_, "denied");
  }
  if (step.over && events_->in_event()) return std::nullopt;

  if (output_.empty()) {
    const int64_t heartbeat_at = since_ + port_.timeout_micros() / kHeartbeatsPerTimeout;
    if (events_->in_event()) return step.again_at;
    if (now < heartbeat_at) return std::min(step.again_at, heartbeat_at);
    output_.Clear();
    output_.Append(":\n\n");
  } else {
    await_ = step.await;
    awaited_position_ = backend_.engine().journal().position();
  }
  since_ = now;
  if (chunked_) {
    output_.Insert(0, fmt::format("{:x}\r\n", output_.size()));
    output_.Append(step.over ? "\r\n0\r\n\r\n" : "\r\n");
  }
  if (step.over) state_ = State::kFinishing;
  return 0;
}

}  // namespace keybell::http
