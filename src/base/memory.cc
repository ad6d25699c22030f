#include "base/memory.h"

#include <malloc.h>
#include <uv.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <fstream>

#ifdef KEYBELL_SANITIZE
// NOLINTNEXTLINE: part of the sanitizers' interface, for which GCC ships no header.
extern "C" size_t __sanitizer_get_current_allocated_bytes();
#else
#include <jemalloc/jemalloc.h>
#endif

namespace keybell {

constexpr size_t kCacheLine = 64;

#ifdef KEYBELL_SANITIZE

void* AllocateZeroedLines(size_t size) {
  void* block = memalign(kCacheLine, size);
  KB_CHECK(block != nullptr && "out of memory");
  return std::memset(block, 0, size);
}

size_t UsedMemory() { return __sanitizer_get_current_allocated_bytes(); }

#else

void* AllocateZeroedLines(size_t size) {
  void* block = mallocx(size, MALLOCX_ALIGN(kCacheLine) | MALLOCX_ZERO);
  KB_CHECK(block != nullptr && "out of memory");
  return block;
}

size_t UsedMemory() {
  uint64_t epoch = 1;
  mallctl("epoch", nullptr, nullptr, &epoch, sizeof(epoch));
  size_t allocated = 0;
  size_t size = sizeof(allocated);
  mallctl("stats.allocated", &allocated, &size, nullptr, 0);
  return allocated;
}

#endif

static std::atomic<size_t> buffer_memory = 0;

void* AllocateBuffer(size_t size) {
  buffer_memory += size;
  return Allocate(size);
}

void FreeBuffer(void* block, size_t size) {
  buffer_memory -= size;
  Free(block);
}

size_t BufferMemory() { return buffer_memory; }

size_t AllocatedSize(const void* block) { return malloc_usable_size(const_cast<void*>(block)); }

size_t ResidentMemory() {
  size_t resident = 0;
  uv_resident_set_memory(&resident);
  return resident;
}

// The limit of the process's cgroup, or 0. Before 1.45, libuv knows only the first cgroup version.
static size_t CgroupLimit() {
  size_t limit = uv_get_constrained_memory();
  if (limit == 0) std::ifstream("/sys/fs/cgroup/memory.max") >> limit;
  return limit;
}

size_t AvailableMemory() {
  const size_t resident = ResidentMemory();
  size_t reach = resident + uv_get_free_memory();
  if (const size_t limit = CgroupLimit(); limit != 0) reach = std::min(reach, limit);
  // Pages that are allocated and not yet touched are spoken for, though the kernel counts them
  // free.
  return reach - std::min(reach, std::max(resident, UsedMemory()));
}

}  // namespace keybell
