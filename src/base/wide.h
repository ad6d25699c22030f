#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "base/bytes.h"

// Compiles a function, with all that it calls, once for each instruction set that speeds it up.
#if defined(__SANITIZE_THREAD__)
#define KB_WIDE  // the choice would be made before the sanitizer has started, and crash
#elif defined(__x86_64__) && !defined(__clang__)
#define KB_WIDE [[gnu::target_clones("arch=x86-64-v3", "default"), gnu::flatten]]
#elif defined(__x86_64__)
#define KB_WIDE [[gnu::target_clones("avx2", "default")]]
#else
#define KB_WIDE
#endif

namespace keybell {

// Four words, at any address. Pass it by reference, since its calling convention varies with the
// instruction set.
typedef uint64_t Vector __attribute__((vector_size(32), aligned(1), may_alias));
inline constexpr size_t kVectorSize = sizeof(Vector);

[[gnu::always_inline]] inline const Vector& VectorAt(const void* at) {
  return *static_cast<const Vector*>(at);
}

// For a loop that is about to read `size` bytes of a long row. The processor's own prefetching
// stops at the end of each page, and is slow to start on the next; this starts it early.
[[gnu::always_inline]] inline void PrimePageAhead(const char* at, size_t size) {
  constexpr uintptr_t kPage = 4096;
  const auto address = reinterpret_cast<uintptr_t>(at);
  if (address % kPage >= size) return;
  const uintptr_t page = address / kPage * kPage + 2 * kPage;
  Prefetch(std::bit_cast<const void*>(page));
  Prefetch(std::bit_cast<const void*>(page + 64));
}

}  // namespace keybell
