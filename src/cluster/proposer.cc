#include "cluster/proposer.h"

#include <utility>

namespace keybell::cluster {

void Proposer::Propose(Etcd::Transaction transaction) {
  constexpr int64_t kPauseMicros = 100 * kMicrosPerMilli;
  if (!ready()) return;
  ready_at_ = kNever;
  etcd_.Commit(std::move(transaction), [this](const Result<bool>& outcome) {
    const int64_t pause = !outcome.ok() ? kPauseMicros : *outcome ? 0 : kPauseMicros / 10;
    ready_at_ = clock_.SteadyMicros() + pause;
  });
}

}  // namespace keybell::cluster
