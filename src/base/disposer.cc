#include "base/disposer.h"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace keybell {

struct Disposer::Worker {
  void Run(const std::stop_token& stop) {
    std::unique_lock lock(mutex);
    while (changed.wait(lock, stop, [this] { return !queue.empty(); })) {
      auto taken = std::exchange(queue, {});
      lock.unlock();
      const size_t count = taken.size();
      taken.clear();
      lock.lock();
      pending -= count;
      changed.notify_all();
    }
  }

  std::mutex mutex;
  std::condition_variable_any changed;
  std::vector<std::shared_ptr<void>> queue;
  std::atomic<size_t> pending = 0;
  std::jthread thread;
};

Disposer::Disposer() : worker_(std::make_unique<Worker>()) {}
Disposer::~Disposer() = default;

void Disposer::Dispose(std::shared_ptr<void> garbage) {
  if (pending() >= kMaxPending) return;
  Worker* worker = worker_.get();
  if (!worker->thread.joinable()) {
    worker->thread = std::jthread([worker](const std::stop_token& stop) { worker->Run(stop); });
  }
  const std::scoped_lock lock(worker->mutex);
  worker->queue.push_back(std::move(garbage));
  ++worker->pending;
  worker->changed.notify_all();
}

size_t Disposer::pending() const { return worker_->pending; }

void Disposer::WaitUntilIdle() const {
  std::unique_lock lock(worker_->mutex);
  worker_->changed.wait(lock, [this] { return pending() == 0; });
}

}  // namespace keybell
