#include "base/disposer.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/priority.h"

namespace keybell {

struct Disposer::Worker {
  struct Garbage {
    std::shared_ptr<void> thing;
    size_t bytes;
  };

  void Run(const std::stop_token& stop) {
    SetPriority(Priority::kUpkeep);
    std::unique_lock lock(mutex);
    while (changed.wait(lock, stop, [this] { return !queue.empty(); })) {
      Garbage garbage = std::move(queue.front());
      queue.pop_front();
      lock.unlock();
      garbage.thing.reset();
      SetAside(-static_cast<int64_t>(garbage.bytes));
      SettleMemory();
      pending_bytes -= garbage.bytes;
      if (garbage.bytes == kUnsized) --unsized;
      lock.lock();
      --pending;
      changed.notify_all();
    }
  }

  std::mutex mutex;
  std::condition_variable_any changed;
  std::deque<Garbage> queue;
  std::atomic<size_t> pending = 0;
  std::atomic<size_t> pending_bytes = 0;
  std::atomic<size_t> unsized = 0;
  std::jthread thread;
};

Disposer::Disposer() : worker_(std::make_unique<Worker>()) {}
Disposer::~Disposer() = default;

void Disposer::Dispose(std::shared_ptr<void> garbage, size_t bytes) {
  // Garbage is resident, so once the thread falls behind, the caller helps with what is quick.
  constexpr size_t kFarBehind = 8 * kMiB;
  constexpr size_t kQuick = kMiB;
  Worker* worker = worker_.get();
  if (pending() >= kMaxPending) return;
  if (bytes != kUnsized && bytes <= kQuick && worker->pending_bytes >= kFarBehind) return;
  if (!worker->thread.joinable()) {
    worker->thread = std::jthread([worker](const std::stop_token& stop) { worker->Run(stop); });
  }
  SetAside(static_cast<int64_t>(bytes));
  worker->pending_bytes += bytes;
  if (bytes == kUnsized) ++worker->unsized;
  const std::scoped_lock lock(worker->mutex);
  worker->queue.push_back({std::move(garbage), bytes});
  ++worker->pending;
  worker->changed.notify_all();
}

size_t Disposer::pending() const { return worker_->pending; }
bool Disposer::holds_unsized() const { return worker_->unsized > 0; }

void Disposer::WaitUntilIdle() const {
  std::unique_lock lock(worker_->mutex);
  worker_->changed.wait(lock, [this] { return pending() == 0; });
}

}  // namespace keybell
