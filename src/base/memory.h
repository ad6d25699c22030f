#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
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
struct FreeBlock {
  void operator()(void* block) const { Free(block); }
};

// The same for what connections send and are sent, which is counted apart from the data.
void* AllocateBuffer(size_t size);
void FreeBuffer(void* block);
// These move a block from one count to the other.
void CountAsBuffer(const void* block);
void CountAsData(const void* block);

// Like Allocate, for a block of a size that may fill whole pages.
char* AllocateBytes(size_t size);

// What the allocator set aside for a block, and what it would for one of some size.
size_t AllocatedSize(const void* block);
constexpr size_t SizeClassOf(size_t size) {
  const size_t step = std::max<size_t>(16, std::bit_floor(size - 1) / 4);
  return (size + step - 1) & ~(step - 1);
}

// These take nanoseconds. They include what the calling thread has done, and what the others have
// settled: a thread that allocates or frees must call SettleMemory after each of its tasks.
void SettleMemory();
// Bytes allocated and not yet freed by this process, and unmade copies.
size_t UsedMemory();
// The same without buffers and what is set aside: the measure that `maxmemory` limits.
size_t DataMemory();
size_t BufferMemory();
size_t UnmadeCopies();
// All bytes that have ever been freed.
uint64_t FreedMemory();
// Leaves bytes that are about to be freed out of DataMemory. Whoever frees them passes the
// negative.
void SetAside(int64_t bytes);
// Counts bytes as allocated for a copy that is put off. Pass the negative once that is over.
void CountUnmadeCopy(int64_t bytes);

size_t ResidentMemory();
size_t MachineMemory();
// How much more this process could allocate and fill, within the machine and its cgroup. The
// kernel grants more than that, and kills the process once it is used.
size_t AvailableMemory();

}  // namespace keybell
