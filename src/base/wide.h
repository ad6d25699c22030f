#pragma once

#include <cstddef>
#include <cstdint>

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

}  // namespace keybell
