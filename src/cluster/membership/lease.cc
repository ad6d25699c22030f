#include "cluster/membership/lease.h"

#include <algorithm>

#include "base/log.h"

namespace keybell::cluster {

Wake Lease::Run(int64_t now) {
  if (now < next_at_) return {.steady = next_at_};
  next_at_ = kNever;
  const auto done = [this, now](const Result<Etcd::Lease>& answer) { TakeAnswer(now, answer); };
  id_ == 0 ? etcd_.Grant(seconds_, done) : etcd_.Renew(id_, done);
  return {};
}

// etcd counts from when it got the request, which was no earlier than `sent_at`.
void Lease::TakeAnswer(int64_t sent_at, const Result<Etcd::Lease>& answer) {
  constexpr int64_t kRetryMicros = 100 * kMicrosPerMilli;
  constexpr int kRenewalsPerLease = 6;
  constexpr int kMarginShare = 10;  // for clocks that run at different rates
  if (!answer.ok()) {
    next_at_ = clock_.SteadyMicros() + kRetryMicros;
  } else if (answer->seconds <= 0) {
    Log(LogLevel::kWarning, "This node's lease in etcd has ended");
    id_ = sure_until_ = next_at_ = 0;
  } else {
    const int64_t micros = std::min(answer->seconds, seconds_) * kMicrosPerSecond;
    if (id_ == 0) id_ = answer->id;
    sure_until_ = sent_at + micros - micros / kMarginShare;
    next_at_ = sent_at + micros / kRenewalsPerLease;
  }
}

}  // namespace keybell::cluster
