#pragma once

#include <cstdint>
#include <ctime>
#include <functional>
#include <memory>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/descriptor.h"

struct uv_async_s;
struct uv_loop_s;
struct uv_poll_s;

namespace keybell {

class Watcher;

// Callbacks only take note of what is ready. The work happens between turns, so that it may turn
// the loop itself.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  // Calls back for what is ready, first waiting for something if `wait` is set.
  void Turn(bool wait);
  // Ends a wait. Any thread may call it.
  void Wake();
  void OnSignal(int signal, std::function<void()> callback);
  // Runs `work` on one of libuv's threads, and then calls back `done`.
  void RunInBackground(std::function<void()> work, std::function<void()> done);

 private:
  friend class Watcher;
  struct Signal;

  std::unique_ptr<uv_loop_s> loop_;
  std::unique_ptr<uv_async_s> waker_;
  std::vector<std::unique_ptr<Signal>> signals_;
  std::unordered_set<Watcher*> with_input_;
};

struct Readiness {
  bool operator==(const Readiness&) const = default;

  bool readable = false;
  bool writable = false;
};

// Owns a descriptor, and calls back on each turn while it is ready in a way that is wanted.
// A failed one counts as ready in both ways, so that the next read or write finds the error.
class Watcher {
 public:
  Watcher(EventLoop& loop, Descriptor descriptor, std::function<void(Readiness)> callback);
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher();

  int fd() const { return descriptor_.get(); }
  void Want(Readiness wanted);
  // While this is set it counts as readable, for input that has left the descriptor already.
  void SetHasInput(bool has_input);
  // Stops watching for good, and gives up the descriptor.
  Descriptor Release();

 private:
  friend class EventLoop;

  EventLoop& loop_;
  Descriptor descriptor_;
  uv_poll_s* poll_;
  std::function<void(Readiness)> callback_;
  Readiness wanted_;
  bool has_input_ = false;
};

// Wakes the loop at a time on one of the kernel's clocks. Unlike libuv's timers it is good to the
// microsecond, and follows the wall clock when that steps.
class Alarm {
 public:
  Alarm(EventLoop& loop, clockid_t clock);

  // It may also ring earlier, for a time that was asked for before.
  void RingBy(int64_t micros);

 private:
  Watcher watcher_;
  int64_t set_for_ = kNever;
};

}  // namespace keybell
