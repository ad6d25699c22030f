#pragma once

#include <cstddef>
#include <cstdint>

// Compiles a function, with all that it calls, once for each instruction set that speeds it up.
// Clang 19 leaves out inline functions that only such a one calls. ThreadSanitizer would not have
// started when the choice is made.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define KB_WIDE [[gnu::target_clones("arch=x86-64-v3", "default"), gnu::flatten]]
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

// Calls `visit` with the offset of each whole stride in `size` bytes, and returns where those end.
// It takes turns among `kLanes` parts, since the processor fetches ahead only so far in each run of
// memory, and so reads several runs faster than one.
template <size_t kStride, size_t kLanes, typename Visit>
[[gnu::always_inline]] inline size_t ForEachStride(size_t size, const Visit& visit) {
  const size_t lane = size / kStride / kLanes * kStride;
  for (size_t at = 0; at < lane; at += kStride) {
    for (size_t i = 0; i < kLanes; ++i) visit(i * lane + at);
  }
  size_t done = kLanes * lane;
  for (; size - done >= kStride; done += kStride) visit(done);
  return done;
}

}  // namespace keybell
