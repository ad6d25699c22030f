#pragma once

#include <cstdint>
#include <deque>
#include <utility>

#include "base/random.h"
#include "base/worker.h"

namespace keybell {

// Does its tasks on the caller's thread, at seeded moments.
class SimulatedWorker final : public Worker {
 public:
  explicit SimulatedWorker(uint64_t seed) : random_(seed) {}

  // The chance that it does one more task at a Post or a Poll. With 0 it works only in Finish.
  void set_pace(double pace) { pace_ = pace; }
  bool idle() const { return thens_.empty(); }

  void Post(Work work, Then then) override {
    work_.push_back(std::move(work));
    thens_.push_back(std::move(then));
    Proceed(pace_);
  }
  void Poll() override {
    Proceed(pace_);
    while (!outcomes_.empty()) TakeFirst(thens_)(TakeFirst(outcomes_));
  }
  void Finish() override {
    Proceed(1);
    Poll();
  }

 private:
  template <typename T>
  static T TakeFirst(std::deque<T>& queue) {
    T first = std::move(queue.front());
    queue.pop_front();
    return first;
  }

  void Proceed(double pace) {
    while (!work_.empty() && random_.Fraction() < pace) outcomes_.push_back(TakeFirst(work_)());
  }

  Random random_;
  double pace_ = 1;
  std::deque<Work> work_;
  std::deque<Status> outcomes_;
  std::deque<Then> thens_;
};

}  // namespace keybell
