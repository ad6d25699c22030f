#pragma once

#include <cstddef>
#include <string_view>

#include "base/bytes.h"
#include "base/memory.h"

namespace keybell {

// Room for one text at a time. Once it has grown, texts of usual sizes allocate nothing.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { FreeBuffer(data_); }

  // These two end the life of the previous text.
  char* Reserve(size_t size) {
    if (size > capacity_) [[unlikely]] {
      Replace(size);
    }
    return data_;
  }
  template <typename... Parts>
  std::string_view Join(const Parts&... parts) {
    char* end = Reserve((std::string_view(parts).size() + ...));
    ((end = CopyTo(end, parts)), ...);
    return {data_, end};
  }

  // Gives back what an unusually long text took.
  void Trim() {
    if (capacity_ > kUsualSize) [[unlikely]] {
      Replace(kUsualSize);
    }
  }

 private:
  static constexpr size_t kUsualSize = 64 * kKiB;

  void Replace(size_t capacity) {
    FreeBuffer(data_);
    data_ = static_cast<char*>(AllocateBuffer(capacity));
    capacity_ = capacity;
  }

  char* data_ = static_cast<char*>(AllocateBuffer(kUsualSize));
  size_t capacity_ = kUsualSize;
};

}  // namespace keybell
