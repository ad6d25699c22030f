#include "cluster/etcd/channel.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "net/server.h"
#include "net/sockets.h"

namespace keybell::cluster::etcd {

void Channel::Send(const Request& request, const std::string& token, int64_t patience) {
  if (busy_ || member_ != access_.member()) Close();
  member_ = access_.member();
  // With `hasleader`, a member that has lost its quorum refuses requests and ends its watches.
  request_ = fmt::format(
      "POST {} HTTP/1.1\r\nHost: {}\r\nContent-Type: application/json\r\n"
      "Grpc-Metadata-hasleader: true\r\n{}Content-Length: {}\r\n\r\n{}",
      request.path, access_.url(member_).Authority(),
      token.empty() ? "" : "Authorization: " + token + "\r\n", request.body.size(), request.body);
  sent_ = 0;
  response_.emplace();
  busy_ = ready_ = true;
  patience_ = patience;
  constexpr int kSlowestAnswer = 10;  // times the patience
  silent_at_ = access_.now() + patience;
  overdue_at_ = access_.now() + kSlowestAnswer * patience;
  if (!stream_) dial_.emplace(server_.dialer(), access_.TargetOf(member_, patience));
}

void Channel::Close() {
  dial_.reset();
  stream_.reset();
  busy_ = ready_ = false;
}

Status Channel::Advance() {
  if (!busy_) {
    if (ready_) Close();  // the member has hung up, or speaks unasked
    return Ok();
  }
  Status status = dial_ ? Connect() : Ok();
  if (status.ok() && stream_) status = Transfer();
  if (!status.ok()) Close();
  return status;
}

Wake Channel::wake() const {
  if (!busy_) return {};
  if (dial_) return dial_->wake();
  return ready_ ? Wake::Now() : Wake{.steady = std::min(silent_at_, overdue_at_)};
}

Status Channel::Connect() {
  KB_TRY(std::optional<Socket> socket, dial_->Advance());
  if (!socket) return Ok();
  dial_.reset();
  access_.local_address = HostOf(PeerOf(socket->descriptor.get()).local_address);
  stream_.emplace(server_.loop(), *std::move(socket), [this](Readiness) { ready_ = true; });
  silent_at_ = access_.now() + patience_;
  return Ok();
}

Status Channel::Transfer() {
  const auto is_late = [this] {
    return silent_at_ != kNever && access_.now() >= std::min(silent_at_, overdue_at_);
  };
  // If it is this process that has stood still, the answer may be here already.
  if (!std::exchange(ready_, false) && !is_late()) return Ok();
  // First, since an alert that says why a certificate was refused comes before a broken pipe.
  KB_TRY(Receive());
  if (response_->complete()) {
    busy_ = false;
    if (sent_ < request_.size() || !response_->keeps_connection()) Close();
    return Ok();
  }
  if (sent_ < request_.size()) {
    KB_TRY(const size_t size, stream_->Write(std::string_view(request_).substr(sent_)));
    if (size > 0) silent_at_ = access_.now() + patience_;
    sent_ += size;
    stream_->Want({.readable = true, .writable = sent_ < request_.size()});
  }
  return is_late() ? Error("it does not answer") : Ok();
}

Status Channel::Receive() {
  std::array<char, 64 * kKiB> room;
  const Result<size_t> size = stream_->Read(room);
  if (!size.ok()) return response_->EndInput() ? Ok() : Error(size.message());
  if (*size == 0) return Ok();
  if (sent_ == 0) return Error("it spoke before it was asked");
  if (silent_at_ != kNever) silent_at_ = access_.now() + patience_;
  return response_->Feed({room.data(), *size});
}

Result<Answer> Channel::ReadAnswer() const {
  constexpr int kHttpOk = 200;
  constexpr size_t kLongestExcerpt = 200;
  const std::string_view body = response_->body();
  Result<Answer> answer = ParseAnswer(access_.prefix(), body);
  const bool is_error = answer.ok() && answer->outcome != Answer::Outcome::kDone;
  if (is_error || response_->status() == kHttpOk) return answer;
  return Error("it answered with HTTP status {}: {}", response_->status(),
               Quote(body.substr(0, std::min(body.find('\n'), kLongestExcerpt))));
}

}  // namespace keybell::cluster::etcd
