#pragma once

#include <functional>
#include <memory>

#include "base/priority.h"
#include "base/result.h"

namespace keybell {

// Does slow work away from the command thread, one task at a time and in order.
class Worker {
 public:
  using Work = std::function<Status()>;
  using Then = std::function<void(Status)>;

  virtual ~Worker() = default;

  // `then` gets the outcome back on the command thread, from Poll or Finish. It may post more.
  virtual void Post(Work work, Then then) = 0;
  virtual void Poll() = 0;
  // Waits for all that has been posted so far, and polls.
  virtual void Finish() = 0;
};

// Its thread starts with the first task, and calls `wake` whenever there is something to poll.
std::unique_ptr<Worker> MakeThreadWorker(std::function<void()> wake,
                                         Priority priority = Priority::kOrdinary);

}  // namespace keybell
