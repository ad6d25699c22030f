#include "net/event_loop.h"

#include <sys/timerfd.h>
#include <unistd.h>
#include <uv.h>

#include <algorithm>

#include "base/check.h"

namespace keybell {

struct EventLoop::Signal {
  uv_signal_t handle;
  std::function<void()> callback;
};

EventLoop::EventLoop()
    : loop_(std::make_unique<uv_loop_t>()), waker_(std::make_unique<uv_async_t>()) {
  KB_CHECK(uv_loop_init(loop_.get()) == 0 &&
           uv_async_init(loop_.get(), waker_.get(), nullptr) == 0);
}

EventLoop::~EventLoop() {
  for (const auto& signal : signals_)
    uv_close(reinterpret_cast<uv_handle_t*>(&signal->handle), nullptr);
  uv_close(reinterpret_cast<uv_handle_t*>(waker_.get()), nullptr);
  uv_run(loop_.get(), UV_RUN_DEFAULT);
  uv_loop_close(loop_.get());
}

void EventLoop::Turn(bool wait) { uv_run(loop_.get(), wait ? UV_RUN_ONCE : UV_RUN_NOWAIT); }

void EventLoop::Wake() { uv_async_send(waker_.get()); }

void EventLoop::OnSignal(int signal, std::function<void()> callback) {
  Signal& added = *signals_.emplace_back(std::make_unique<Signal>());
  added.callback = std::move(callback);
  KB_CHECK(uv_signal_init(loop_.get(), &added.handle) == 0);
  added.handle.data = &added;
  uv_signal_start(
      &added.handle,
      [](uv_signal_t* handle, int) { static_cast<Signal*>(handle->data)->callback(); }, signal);
}

Watcher::Watcher(EventLoop& loop, Descriptor descriptor, std::function<void(Readiness)> callback)
    : descriptor_(std::move(descriptor)), poll_(new uv_poll_t), callback_(std::move(callback)) {
  KB_CHECK(uv_poll_init(loop.loop_.get(), poll_, fd()) == 0);
  poll_->data = this;
}

Watcher::~Watcher() {
  uv_close(reinterpret_cast<uv_handle_t*>(poll_),
           [](uv_handle_t* handle) { delete reinterpret_cast<uv_poll_t*>(handle); });
}

void Watcher::Want(Readiness wanted) {
  if (std::exchange(wanted_, wanted) == wanted) return;
  const int events = (wanted.readable ? UV_READABLE : 0) | (wanted.writable ? UV_WRITABLE : 0);
  uv_poll_start(poll_, events, [](uv_poll_t* poll, int status, int ready) {
    Watcher& watcher = *static_cast<Watcher*>(poll->data);
    if (status < 0) {
      watcher.wanted_ = {};  // libuv has stopped watching
      ready = UV_READABLE | UV_WRITABLE;
    }
    watcher.callback_({(ready & UV_READABLE) != 0, (ready & UV_WRITABLE) != 0});
  });
}

Alarm::Alarm(EventLoop& loop, clockid_t clock)
    : watcher_(loop, Descriptor(timerfd_create(clock, TFD_NONBLOCK | TFD_CLOEXEC)),
               [this](Readiness) {
                 uint64_t rings = 0;
                 if (read(watcher_.fd(), &rings, sizeof(rings)) > 0) set_for_ = kNever;
               }) {
  watcher_.Want({.readable = true});
}

void Alarm::RingBy(int64_t micros) {
  if (micros >= set_for_) return;
  set_for_ = std::max<int64_t>(micros, 1);  // zero would switch it off
  const itimerspec time{
      .it_value = {set_for_ / kMicrosPerSecond, set_for_ % kMicrosPerSecond * 1000}};
  KB_CHECK(timerfd_settime(watcher_.fd(), TFD_TIMER_ABSTIME, &time, nullptr) == 0);
}

}  // namespace keybell
