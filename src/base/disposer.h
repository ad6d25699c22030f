#pragma once

#include <cstddef>
#include <memory>

namespace keybell {

class Disposable {
 public:
  virtual ~Disposable() = default;
};

// Destroys large things on a thread of its own, so that commands do not wait for it.
class Disposer {
 public:
  // With this many waiting, the caller destroys the next one itself.
  static constexpr size_t kMaxPending = 4096;

  Disposer();
  ~Disposer();

  void Dispose(std::unique_ptr<Disposable> garbage);
  size_t pending() const;
  void WaitUntilIdle() const;

 private:
  struct Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace keybell
