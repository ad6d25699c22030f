#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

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

// Asks for the `kSize` bytes that lie a page after `at`, which need not exist. The processor's own
// fetching ahead stops at each page's end.
template <size_t kSize>
[[gnu::always_inline]] inline void FetchAhead(const char* at) {
  constexpr size_t kPage = 4096;
  constexpr size_t kCacheLine = 64;
#pragma GCC unroll 8
  for (size_t line = 0; line < kSize; line += kCacheLine) __builtin_prefetch(at + kPage + line);
}

// Calls `visit` with the offset of each whole stride of the bytes, and returns where those end.
template <size_t kStride, typename Visit>
[[gnu::always_inline]] inline size_t ForEachStride(std::string_view bytes, const Visit& visit) {
  size_t done = 0;
  for (; bytes.size() - done >= kStride; done += kStride) {
    FetchAhead<kStride>(&bytes[done]);
    visit(done);
  }
  return done;
}

}  // namespace keybell
