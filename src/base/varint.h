#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/bytes.h"

namespace keybell {

// The pieces of packed values: numbers at seven bits a byte, and strings behind such a size. The
// readers trust their input and move `at` past what they read; the writers return the end.

constexpr size_t VarintSize(uint64_t value) { return (std::bit_width(value | 1) + 6) / 7; }

inline char* WriteVarint(char* to, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *to++ = static_cast<char>(value | 0x80);
  *to++ = static_cast<char>(value);
  return to;
}

inline uint64_t ReadVarint(const char*& at) {
  uint64_t value = static_cast<uint8_t>(*at++);
  if (value < 0x80) [[likely]] {
    return value;
  }
  value &= 0x7f;
  for (int shift = 7;; shift += 7) {
    const uint64_t byte = static_cast<uint8_t>(*at++);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
}

constexpr size_t PackedSize(std::string_view text) { return VarintSize(text.size()) + text.size(); }

inline char* WritePacked(char* to, std::string_view text) {
  return CopyTo(WriteVarint(to, text.size()), text);
}

inline std::string_view ReadPacked(const char*& at) {
  const size_t size = ReadVarint(at);
  at += size;
  return {at - size, size};
}

}  // namespace keybell
