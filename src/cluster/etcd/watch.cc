#include "cluster/etcd/watch.h"

#include <utility>

#include "base/log.h"

namespace keybell::cluster::etcd {

void Watch::Start() {
  Stop();
  running_ = true;
  delivered_ = mirror_.revision();
  channel_.Send(WatchRequest(access_.prefix(), delivered_), access_.token(),
                2 * access_.patience());
}

void Watch::Stop() {
  channel_.Close();
  running_ = confirmed_ = false;
  expected_by_ = kNever;
}

void Watch::Expect(int64_t revision) {
  if (!running_ || revision <= delivered_ || expected_by_ != kNever) return;
  expected_ = revision;
  expected_by_ = access_.now() + access_.patience();
}

void Watch::Advance() {
  if (!running_) return;
  if (channel_.member() != access_.member()) return Stop();
  const Status status = Receive();
  if (!status.ok() && !confirmed_) return Fail(status.message());
  if (!status.ok()) {
    // Proxies end idle streams. If there is more to it, the read that follows will say so.
    Log(LogLevel::kVerbose, "The watch on etcd has ended: {}", status.message());
    return Stop();
  }
  if (delivered_ >= expected_) expected_by_ = kNever;
  if (expected_by_ != kNever && access_.now() >= expected_by_) Fail("it has missed a change");
}

Status Watch::Receive() {
  KB_TRY(channel_.Advance());
  while (const auto line = channel_.response().TakeLine()) {
    Result<Answer> answer = ParseAnswer(access_.prefix(), *line);
    if (!answer.ok() && channel_.response().complete()) break;
    if (!answer.ok()) return std::move(answer).status();
    KB_TRY(Take(*std::move(answer)));
  }
  if (!channel_.response().complete()) return Ok();
  if (confirmed_) return Error("etcd has closed it");
  KB_TRY(const Answer answer, channel_.ReadAnswer());
  return Error(answer.cause);
}

Status Watch::Take(Answer answer) {
  if (answer.outcome != Answer::Outcome::kDone) return Error(answer.cause);
  if (answer.compacted) return Error("its revisions have been compacted");
  if (answer.cancelled) return Error("it was cancelled: {}", answer.cause);
  if (mirror_.IsDisownedBy(answer, 0)) return Error("another etcd cluster has answered");
  if (!std::exchange(confirmed_, true)) {
    channel_.WaitForever();
    access_.NoteSuccess(Purpose::kWatch);
  }
  if (!answer.changes.empty()) delivered_ = answer.changes.back().record.revision;
  mirror_.Apply(std::move(answer.changes));
  return Ok();
}

void Watch::Fail(std::string_view cause) {
  access_.NoteFailure(Purpose::kWatch, channel_.member(),
                      fmt::format("the watch failed: {}", cause));
  access_.Leave(channel_.member());
  Stop();
}

}  // namespace keybell::cluster::etcd
