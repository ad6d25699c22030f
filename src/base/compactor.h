#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>

#include "base/allocator.h"
#include "base/memory.h"

namespace keybell {

// How far a container has got with moving its blocks. It starts as zeros. The container can change
// or be replaced between steps, so it must accept any value.
struct CompactionCursor {
  uint64_t major = 0;
  uint64_t minor = 0;
};

// Containers show it their blocks, and it moves those that keep nearly empty pages in use.
class Compactor {
 public:
  explicit Compactor(bool (*is_misplaced)(const void*) = LiesInSparsePages)
      : is_misplaced_(is_misplaced) {}

  // For a block that its owner will allocate anew.
  bool ShouldMove(const void* block) {
    const bool misplaced = block != nullptr && is_misplaced_(block);
    ++(misplaced ? moved_ : kept_);
    return misplaced;
  }

  // These return where the block's bytes are afterwards. The first is for a block from Allocate.
  template <typename T>
  T* Move(T* block) {
    if (!ShouldMove(block)) return block;
    const size_t size = AllocatedSize(block);
    void* moved = std::memcpy(Allocate(size), static_cast<void*>(block), size);
    Free(block);
    return static_cast<T*>(moved);
  }
  template <typename T>
  T* MoveNewed(T* block) {
    if (!ShouldMove(block)) return block;
    const size_t size = AllocatedSize(block);
    void* moved = std::memcpy(::operator new(size), static_cast<void*>(block), size);
    ::operator delete(block);
    return static_cast<T*>(moved);
  }

  uint64_t moved() const { return moved_; }
  uint64_t kept() const { return kept_; }

 private:
  bool (*is_misplaced_)(const void*);
  uint64_t moved_ = 0;
  uint64_t kept_ = 0;
};

}  // namespace keybell
