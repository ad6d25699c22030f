#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace keybell {

// One of several holds on a block of bytes, through which keys and connections avoid copying it.
// Nobody may write to it while others hold it. The last holder, on any thread, frees it.
class SharedBlock {
 public:
  // For fewer bytes, a copy is cheaper.
  static constexpr size_t kSmallest = 16 * 1024;

  SharedBlock() = default;
  // Takes a block that counts as a buffer.
  explicit SharedBlock(char* bytes) : state_(new State{bytes}) {}
  SharedBlock(const SharedBlock& other) : state_(other.state_) {
    if (state_ != nullptr) ++state_->holders;
  }
  SharedBlock(SharedBlock&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  SharedBlock& operator=(SharedBlock other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~SharedBlock() {
    if (state_ != nullptr) LetGo();
  }

  explicit operator bool() const { return state_ != nullptr; }
  char* data() const { return state_->bytes; }
  bool has_other_holders() const { return state_ != nullptr && state_->holders > 1; }
  // Between these two calls, a holder counts the block as data. Each such holder counts all of it,
  // as it will have a copy of its own after an edit or a restart.
  void StartStoring();
  void StopStoring();
  // For the only holder, which then frees the block itself.
  void Disown() { delete std::exchange(state_, nullptr); }

 private:
  struct State {
    char* bytes;
    std::atomic<size_t> holders = 1;
    std::atomic<size_t> storers = 0;
  };

  void LetGo();

  State* state_ = nullptr;
};

}  // namespace keybell
