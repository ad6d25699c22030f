#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "net/event_loop.h"

namespace keybell {

// Tells the thread that turns a loop that it has mail. Unlike EventLoop::Wake, it costs a system
// call only if that thread sleeps.
class Doorbell {
 public:
  explicit Doorbell(EventLoop& loop);

  // From any thread.
  void Ring();
  // Whether it has rung since the last answer.
  bool Answer() { return state_.exchange(State::kAwake) == State::kRung; }
  // If so, a ring from now until the next answer ends the loop's wait.
  bool MaySleep();

 private:
  enum class State : uint8_t { kAwake, kAsleep, kRung };

  Watcher watcher_;
  std::atomic<State> state_ = State::kAwake;
};

// Passes mail from one thread to another, with one lock for all that has gathered.
template <typename Mail>
class Mailbox {
 public:
  // Leaves `mail` empty. A bell is rung after this, and answered before collecting.
  void Post(Mail& mail) {
    const std::scoped_lock lock(mutex_);
    waiting_.TakeFrom(mail);
  }
  void Collect(Mail& mail) {
    const std::scoped_lock lock(mutex_);
    mail.TakeFrom(waiting_);
  }

 private:
  std::mutex mutex_;
  Mail waiting_;
};

}  // namespace keybell
