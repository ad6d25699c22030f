#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace keybell {

static_assert(std::endian::native == std::endian::little && sizeof(void*) == 8,
              "Keybell's memory layouts need a little-endian 64-bit machine");

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = 1024 * kKiB;
inline constexpr size_t kGiB = 1024 * kMiB;

// Unaligned access.
template <typename T>
T Load(const void* from) {
  T value;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
  std::memcpy(static_cast<void*>(&value), from, sizeof(T));
  return value;
}
template <typename T>
void Store(void* to, T value) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
  std::memcpy(to, static_cast<const void*>(&value), sizeof(T));
}

// Copies `text` to `to`, which must not overlap it, and returns the end of the copy. Most keys and
// fields are so short that a call to memcpy would cost more than the copy.
inline char* CopyTo(char* to, std::string_view text) {
  const char* from = text.data();
  const size_t size = text.size();
  if (size > 16) {
    std::memcpy(to, from, size);
  } else if (size >= 8) {
    Store(to, Load<uint64_t>(from));
    Store(to + size - 8, Load<uint64_t>(from + size - 8));
  } else if (size >= 4) {
    Store(to, Load<uint32_t>(from));
    Store(to + size - 4, Load<uint32_t>(from + size - 4));
  } else if (size > 0) {
    to[0] = from[0];
    to[size / 2] = from[size / 2];
    to[size - 1] = from[size - 1];
  }
  return to + size;
}

// Equality, inlined for short texts.
inline bool SameBytes(std::string_view left, std::string_view right) {
  const size_t size = left.size();
  if (size != right.size()) return false;
  const char* a = left.data();
  const char* b = right.data();
  if (size > 16) return std::memcmp(a, b, size) == 0;
  if (size >= 8) {
    return ((Load<uint64_t>(a) ^ Load<uint64_t>(b)) |
            (Load<uint64_t>(a + size - 8) ^ Load<uint64_t>(b + size - 8))) == 0;
  }
  if (size >= 4) {
    return ((Load<uint32_t>(a) ^ Load<uint32_t>(b)) |
            (Load<uint32_t>(a + size - 4) ^ Load<uint32_t>(b + size - 4))) == 0;
  }
  return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
}

// Starts loading the cache line at `address`, which need not be valid.
inline void Prefetch(const void* address) {
  __builtin_prefetch(address);
  // Without a side effect, GCC drops calls to functions that only prefetch.
  asm volatile("");
}

}  // namespace keybell
