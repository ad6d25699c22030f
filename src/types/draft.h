#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "types/value.h"

namespace keybell {

// While it lasts, a small packed value is edited on the stack, so that many edits resize its home
// once. Any other value is left where it is.
class Draft final : private ValueHome {
 public:
  explicit Draft(Value& value) : value_(value), original_(value) {
    if (!pays()) return;
    CopyTo(bytes_, value.packed());
    value_ = Value(bytes_, value.packed().size(), false, this);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (!pays()) return;
    const Value edited = std::exchange(value_, original_);
    if (edited.boxed()) {
      value_.Box(std::unique_ptr<Object>(&edited.object()));
    } else {
      value_.Pack(edited.packed());
    }
  }

 private:
  static constexpr size_t kCheapToCopy = 2 * kKiB;

  bool pays() const {
    return !original_.boxed() && original_.log() == nullptr &&
           original_.packed().size() <= kCheapToCopy;
  }

  char* Resize(void*& /*block*/, size_t /*size*/, size_t /*keep*/, bool /*boxed*/) override {
    return bytes_;
  }
  void Discard(std::unique_ptr<Object> /*object*/) override {}

  Value& value_;
  Value original_;
  char bytes_[Value::kMaxPackedSize];
};

}  // namespace keybell
