#pragma once

#include <cstddef>
#include <memory>

namespace keybell {

// Destroys large things on a thread of its own, so that commands do not wait for it.
class Disposer {
 public:
  // With this many waiting, the caller destroys the next one itself.
  static constexpr size_t kMaxPending = 4096;
  static constexpr size_t kUnsized = 0;

  Disposer();
  ~Disposer();

  // If others share it, the last of them destroys it. Its `bytes` leave DataMemory at once.
  void Dispose(std::shared_ptr<void> garbage, size_t bytes = kUnsized);
  size_t pending() const;
  // Whether DataMemory still includes some garbage.
  bool holds_unsized() const;
  void WaitUntilIdle() const;

 private:
  struct Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace keybell
