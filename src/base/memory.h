#pragma once

#include <cstddef>
#include <cstdlib>

#include "base/check.h"

namespace keybell {

// Raw blocks, for the containers that lay out their own bytes. Running out of memory stops the
// process, so code that allocates a size which a client chose checks that size first.
inline void* Allocate(size_t size) {
  void* block = std::malloc(size);
  KB_CHECK(block != nullptr && "out of memory");
  return block;
}
inline void* Reallocate(void* block, size_t size) {
  void* moved = std::realloc(block, size);
  KB_CHECK(moved != nullptr && "out of memory");
  return moved;
}
inline void Free(void* block) { std::free(block); }

// Zero-filled and aligned to a cache line. Pages of a large block cost nothing until touched.
void* AllocateZeroedLines(size_t size);

// The same for what connections send and are sent, which is counted apart from the data.
void* AllocateBuffer(size_t size);
void FreeBuffer(void* block, size_t size);
size_t BufferMemory();

// What the allocator set aside for a block.
size_t AllocatedSize(const void* block);

// Bytes allocated and not yet freed by this process.
size_t UsedMemory();
size_t ResidentMemory();
// How much more this process could allocate and fill, within the machine and its cgroup. The
// kernel grants more than that, and kills the process once it is used.
size_t AvailableMemory();

}  // namespace keybell
