#include "cluster/etcd/lane.h"

#include <algorithm>
#include <utility>

namespace keybell::cluster::etcd {
namespace {

constexpr int64_t kShortestRest = 25 * kMicrosPerMilli;
constexpr int64_t kLongestRest = 400 * kMicrosPerMilli;
// Checking a password is dear to etcd.
constexpr int64_t kRestAfterLogin = kMicrosPerSecond;

}  // namespace

void Lane::Send(Request request, int64_t patience) {
  request_ = std::move(request);
  patience_ = patience;
  members_tried_ = 1;
  logged_in_again_ = false;
  Transmit();
}

bool Lane::may_try_another() const {
  return members_tried_ < access_.member_count() &&
         (logging_in_ || request_->repeatable || !channel_.may_have_arrived());
}

void Lane::Transmit() {
  logging_in_ = access_.needs_login();
  token_ = access_.token();
  channel_.Send(logging_in_ ? access_.Login() : *request_, token_, patience_);
}

std::optional<Result<Answer>> Lane::Advance() {
  const Status status = channel_.Advance();
  if (!status.ok()) return FailOver(status.message());
  if (!request_) return std::nullopt;
  if (!channel_.response().complete()) {
    // Another connection has found the member wanting, so this one need not wait to see for itself.
    if (channel_.member() != access_.member() && may_try_another()) {
      ++members_tried_;
      Transmit();
    }
    return std::nullopt;
  }
  Result<Answer> answer = channel_.ReadAnswer();
  return answer.ok() ? Interpret(*std::move(answer)) : FailOver(answer.message());
}

std::optional<Result<Answer>> Lane::Interpret(Answer answer) {
  using enum Answer::Outcome;
  if (answer.outcome == kMemberFailed) return FailOver(answer.cause);
  if (logging_in_) {
    if (answer.outcome != kDone && answer.outcome != kNeedsNoLogin) {
      Status failure = GiveUp("it refused cluster-etcd-user and its password: " + answer.cause);
      rests_until_ = access_.now() + kRestAfterLogin;
      return failure;
    }
    access_.SetToken(std::move(answer.token));
  } else if (answer.outcome == kNeedsLogin || answer.outcome == kNeedsNoLogin) {
    if (!access_.has_user()) return GiveUp("it needs cluster-etcd-user: " + answer.cause);
    access_.DropToken(token_);
    if (std::exchange(logged_in_again_, true)) return GiveUp(answer.cause);
  } else {
    request_.reset();
    return answer;
  }
  Transmit();
  return std::nullopt;
}

std::optional<Result<Answer>> Lane::FailOver(std::string_view cause) {
  channel_.Close();
  access_.Leave(channel_.member());
  if (!may_try_another()) return GiveUp(cause);
  ++members_tried_;
  access_.NoteFailure(purpose_, channel_.member(), cause);
  Transmit();
  return std::nullopt;
}

Status Lane::GiveUp(std::string_view cause) {
  request_.reset();
  Reject(cause);
  return Error("cannot use etcd: {}", cause);
}

void Lane::Accept() {
  rest_ = 0;
  access_.NoteSuccess(purpose_);
}

void Lane::Reject(std::string_view cause) {
  access_.NoteFailure(purpose_, channel_.member(), cause);
  Rest();
}

void Lane::Rest() {
  rest_ = std::clamp(2 * rest_, kShortestRest, kLongestRest);
  rests_until_ = access_.now() + rest_;
}

}  // namespace keybell::cluster::etcd
