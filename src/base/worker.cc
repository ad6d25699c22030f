#include "base/worker.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "base/memory.h"

namespace keybell {
namespace {

class ThreadWorker final : public Worker {
 public:
  ThreadWorker(std::function<void()> wake, Priority priority)
      : wake_(std::move(wake)), priority_(priority) {}

  void Post(Work work, Then then) override {
    if (!thread_.joinable())
      thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
    thens_.push_back(std::move(then));
    {
      const std::scoped_lock lock(mutex_);
      work_.push_back(std::move(work));
    }
    changed_.notify_all();
  }

  void Poll() override {
    while (outcome_count_ > 0) {
      std::unique_lock lock(mutex_);
      Status outcome = std::move(outcomes_.front());
      outcomes_.pop_front();
      --outcome_count_;
      lock.unlock();
      const Then then = std::move(thens_.front());
      thens_.pop_front();
      then(std::move(outcome));
    }
  }

  void Finish() override {
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return outcomes_.size() == thens_.size(); });
    }
    Poll();
  }

 private:
  void Run(const std::stop_token& stop) {
    SetPriority(priority_);
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return !work_.empty(); })) {
      Work work = std::move(work_.front());
      work_.pop_front();
      lock.unlock();
      Status outcome = std::exchange(work, nullptr)();
      SettleMemory();
      lock.lock();
      outcomes_.push_back(std::move(outcome));
      ++outcome_count_;
      lock.unlock();
      changed_.notify_all();
      wake_();
      lock.lock();
    }
  }

  std::function<void()> wake_;
  Priority priority_;
  std::deque<Then> thens_;  // the command thread's alone
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Work> work_;
  std::deque<Status> outcomes_;
  std::atomic<size_t> outcome_count_ = 0;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Worker> MakeThreadWorker(std::function<void()> wake, Priority priority) {
  return std::make_unique<ThreadWorker>(std::move(wake), priority);
}

}  // namespace keybell
