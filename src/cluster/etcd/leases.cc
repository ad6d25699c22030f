#include "cluster/etcd/leases.h"

#include <algorithm>
#include <utility>

namespace keybell::cluster::etcd {

void Leases::Add(Call call) {
  if (call.verb == Verb::kGrant) access_.NoteLease(call.argument);
  waiting_.Push(std::move(call), access_.now());
}

void Leases::Advance(int64_t now) {
  if (auto answer = lane_.Advance()) {
    const Call call = *std::exchange(sent_, std::nullopt);
    call.done(Conclude(call, *std::move(answer)));
  }
  waiting_.Shed(now);
  if (!waiting_.empty() && now >= lane_.free_at()) Send(waiting_.Pop());
}

Wake Leases::wake() const {
  const int64_t sends_at = waiting_.empty() ? kNever : lane_.free_at();
  return Earlier(lane_.wake(), {.steady = std::min(sends_at, waiting_.sheds_at())});
}

void Leases::Send(Call call) {
  if (call.verb == Verb::kRenew) {
    lane_.Send(RenewRequest(call.argument), access_.patience());
  } else {
    // These wait for etcd's disks.
    lane_.Send((call.verb == Verb::kGrant ? GrantRequest : RevokeRequest)(call.argument),
               2 * access_.patience());
  }
  sent_ = std::move(call);
}

Result<Etcd::Lease> Leases::Conclude(const Call& call, Result<Answer> answer) {
  using enum Answer::Outcome;
  if (!answer.ok()) return std::move(answer).status();
  const bool is_grant = call.verb == Verb::kGrant;
  if (!is_grant && (answer->outcome == kNoSuchLease ||
                    (answer->outcome == kDone && call.verb == Verb::kRevoke))) {
    answer->lease = {.id = call.argument};
  } else if (answer->outcome != kDone) {
    lane_.Reject(answer->cause);
    return Error("etcd refused: {}", answer->cause);
  }
  const Etcd::Lease lease = answer->lease;
  if (is_grant ? lease.id == 0 || lease.seconds == 0 : lease.id != call.argument) {
    lane_.Reject("it answered without the lease");
    return Error("etcd answered without the lease");
  }
  lane_.Accept();
  return lease;
}

}  // namespace keybell::cluster::etcd
