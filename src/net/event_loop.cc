#include "net/event_loop.h"

#include <sys/timerfd.h>
#include <unistd.h>
#include <uv.h>

#include <algorithm>

#include "base/check.h"
#include "base/memory.h"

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

void EventLoop::Turn(bool wait) {
  for (Watcher* watcher : with_input_) {
    if (!watcher->wanted_.readable) continue;
    watcher->callback_({.readable = true});
    wait = false;
  }
  uv_run(loop_.get(), wait ? UV_RUN_ONCE : UV_RUN_NOWAIT);
}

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

void EventLoop::RunInBackground(std::function<void()> work, std::function<void()> done) {
  struct Task {
    uv_work_t request;
    std::function<void()> work;
    std::function<void()> done;
  };
  auto* task = new Task{{}, std::move(work), std::move(done)};
  task->request.data = task;
  uv_queue_work(
      loop_.get(), &task->request,
      [](uv_work_t* request) {
        static_cast<Task*>(request->data)->work();
        SettleMemory();
      },
      [](uv_work_t* request, int) {
        std::unique_ptr<Task>(static_cast<Task*>(request->data))->done();
      });
}

Watcher::Watcher(EventLoop& loop, Descriptor descriptor, std::function<void(Readiness)> callback)
    : loop_(loop),
      descriptor_(std::move(descriptor)),
      poll_(new uv_poll_t),
      callback_(std::move(callback)) {
  KB_CHECK(uv_poll_init(loop.loop_.get(), poll_, fd()) == 0);
  poll_->data = this;
}

Watcher::~Watcher() {
  if (poll_ != nullptr) Release();
}

Descriptor Watcher::Release() {
  SetHasInput(false);
  uv_close(reinterpret_cast<uv_handle_t*>(std::exchange(poll_, nullptr)),
           [](uv_handle_t* handle) { delete reinterpret_cast<uv_poll_t*>(handle); });
  return std::move(descriptor_);
}

void Watcher::SetHasInput(bool has_input) {
  if (std::exchange(has_input_, has_input) == has_input) return;
  if (has_input) {
    loop_.with_input_.insert(this);
  } else {
    loop_.with_input_.erase(this);
  }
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
      .it_value = {set_for_ / kMicrosPerSecond, set_for_ % kMicrosPerSecond * kNanosPerMicro}};
  KB_CHECK(timerfd_settime(watcher_.fd(), TFD_TIMER_ABSTIME, &time, nullptr) == 0);
}

}  // namespace keybell
