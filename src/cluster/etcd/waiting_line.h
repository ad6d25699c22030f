#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

namespace keybell::cluster::etcd {

// Calls that wait their turn, for a bounded time. Each has a `done` that takes an error.
template <typename Call>
class WaitingLine {
 public:
  static constexpr size_t kMaxLength = 4096;
  static constexpr int64_t kLongestWait = 5 * kMicrosPerSecond;

  bool empty() const { return waiting_.empty(); }

  void Push(Call call, int64_t now) {
    if (waiting_.size() < kMaxLength) {
      waiting_.push_back({std::move(call), now + kLongestWait});
    } else {
      turned_away_.push_back(std::move(call));
    }
  }
  Call Pop() {
    Call call = std::move(waiting_.front().call);
    waiting_.pop_front();
    return call;
  }

  // Fails those that found no room or have waited too long. It is next needed at sheds_at().
  void Shed(int64_t now) {
    for (const Call& call : std::exchange(turned_away_, {})) {
      call.done(Error("too many requests wait for etcd"));
    }
    while (!empty() && waiting_.front().deadline <= now) {
      Pop().done(Error("etcd has not answered in time"));
    }
  }
  int64_t sheds_at() const {
    if (!turned_away_.empty()) return 0;
    return empty() ? kNever : waiting_.front().deadline;
  }

 private:
  struct Waiting {
    Call call;
    int64_t deadline;
  };

  std::deque<Waiting> waiting_;
  std::vector<Call> turned_away_;
};

}  // namespace keybell::cluster::etcd
