#include "cluster/etcd/store.h"

#include <algorithm>

#include "base/log.h"

namespace keybell::cluster::etcd {
namespace {

constexpr int64_t kBetweenChecks = kMicrosPerSecond;
constexpr int64_t kBetweenLoads = 250 * kMicrosPerMilli;
// How long the watch has to report this node's own write, before a check does.
constexpr int64_t kWatchGrace = 20 * kMicrosPerMilli;

}  // namespace

void Store::Commit(const Etcd::Transaction& transaction, Etcd::Done<bool> done) {
  waiting_.Push(
      {CommitRequest(access_.prefix(), transaction), !transaction.writes.empty(), std::move(done)},
      access_.now());
}

void Store::Advance(int64_t now) {
  watch_.Advance();
  if (auto answer = lane_.Advance()) {
    if (committing_) {
      ConcludeCommit(*std::exchange(committing_, std::nullopt), *std::move(answer));
    } else {
      ConcludeRead(*std::move(answer));
    }
  }
  Announce();
  waiting_.Shed(now);
  if (now >= lane_.free_at()) SendNext(now);
}

int64_t Store::reads_at() const {
  return std::min(verdicts_due_at_, watch_.running() ? next_check_at_ : next_load_at_);
}

Wake Store::wake() const {
  const int64_t sends_at = std::max(lane_.free_at(), waiting_.empty() ? reads_at() : 0);
  return Earlier(Earlier(lane_.wake(), watch_.wake()),
                 {.steady = std::min(sends_at, waiting_.sheds_at())});
}

void Store::SendNext(int64_t now) {
  const int64_t patience = 2 * access_.patience();
  asked_at_ = mirror_.revision();
  // Reads and transactions take turns, so that neither starves the other.
  const bool must_read = now >= reads_at() && !(read_last_ && watch_.running());
  if (!waiting_.empty() && !must_read) {
    committing_ = waiting_.Pop();
    lane_.Send(std::move(committing_->request), patience);
    read_last_ = false;
  } else if (now >= reads_at()) {
    loading_ = !watch_.running();
    lane_.Send(ReadRequest(access_.prefix(), loading_ ? 0 : asked_at_), patience);
    read_last_ = true;
  }
}

void Store::ConcludeCommit(Call call, Result<Answer> answer) {
  if (!answer.ok()) return call.done(std::move(answer).status());
  if (answer->outcome != Answer::Outcome::kDone) {
    if (answer->outcome == Answer::Outcome::kRefused) access_.NoteRefusal(answer->cause);
    lane_.Rest();
    return call.done(Error("etcd refused: {}", answer->cause));
  }
  if (mirror_.IsDisownedBy(*answer, asked_at_)) {
    watch_.Stop();
    return call.done(Error("etcd has lost the records that this was based on"));
  }
  lane_.Accept();
  if (answer->succeeded && !call.writes) return call.done(true);
  verdicts_.push_back({answer->succeeded, answer->revision, std::move(call.done)});
  verdicts_due_at_ =
      std::min(verdicts_due_at_, answer->succeeded ? access_.now() + kWatchGrace : 0);
}

void Store::ConcludeRead(Result<Answer> answer) {
  Status status;
  if (!answer.ok()) {
    status = std::move(answer).status();
  } else {
    if (answer->outcome != Answer::Outcome::kDone) {
      status = Error("it does not let this node read {}: {}", access_.prefix(), answer->cause);
    } else if (loading_) {
      status = Load(*std::move(answer));
    } else {
      Check(*std::move(answer));
    }
    status.ok() ? lane_.Accept() : lane_.Reject(status.message());
  }
  next_check_at_ = access_.now() + kBetweenChecks;
  if (status.ok() && !loading_) return;
  if (!status.ok()) watch_.Stop();

  Announce();
  verdicts_due_at_ = kNever;
  for (const Verdict& verdict : std::exchange(verdicts_, {})) {
    verdict.done(Error(status.ok() ? "etcd has lost a transaction" : status.message()));
  }
}

Status Store::Load(Answer read) {
  const bool disowned = mirror_.records() != nullptr && mirror_.IsDisownedBy(read, asked_at_);
  KB_TRY(mirror_.Replace(std::move(read)));
  if (disowned) {
    Log(LogLevel::kWarning, "etcd has been restored or replaced: it is at revision {}, after {}",
        mirror_.revision(), asked_at_);
    for (Verdict& verdict : verdicts_) verdict.revision = INT64_MAX;
  }
  ++loads_;
  next_load_at_ = access_.now() + kBetweenLoads;
  watch_.Start();
  return Ok();
}

void Store::Check(Answer read) {
  // With the watch gone, this may have come from an etcd that has been restored since.
  if (!watch_.running()) return;
  const bool behind = std::ranges::any_of(
      verdicts_, [&](const Verdict& verdict) { return read.revision < verdict.revision; });
  if (behind || mirror_.IsDisownedBy(read, asked_at_)) return watch_.Stop();
  if (!read.changes.empty()) watch_.Expect(asked_at_ + 1);
  if (!mirror_.CatchUp(std::move(read))) watch_.Stop();
}

void Store::Announce() {
  if (mirror_.TakeChanged()) {
    for (const auto& changed : listeners_) changed();
  }
  if (verdicts_.empty() || !watch_.running()) return;
  for (Verdict& verdict : std::exchange(verdicts_, {})) {
    if (verdict.revision <= mirror_.revision()) {
      verdict.done(verdict.held);
    } else {
      verdicts_.push_back(std::move(verdict));
    }
  }
  if (verdicts_.empty()) verdicts_due_at_ = kNever;
}

}  // namespace keybell::cluster::etcd
