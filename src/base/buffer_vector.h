#pragma once

#include <cstddef>
#include <vector>

#include "base/memory.h"

namespace keybell {

template <typename T>
struct BufferAllocator {
  using value_type = T;

  BufferAllocator() = default;
  template <typename Other>
  BufferAllocator(const BufferAllocator<Other>& /*other*/) {}

  bool operator==(const BufferAllocator&) const = default;

  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
  T* allocate(size_t count) { return static_cast<T*>(AllocateBuffer(count * sizeof(T))); }
  void deallocate(T* block, size_t /*count*/) { FreeBuffer(static_cast<void*>(block)); }
};

// For what grows with a client's requests, and so must not count as data.
template <typename T>
using BufferVector = std::vector<T, BufferAllocator<T>>;

}  // namespace keybell
