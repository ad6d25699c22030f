#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

// A string as a row of bits. Bit 0 is the highest bit of the first byte.
namespace keybell {

// Bits past the end are clear.
inline bool BitAt(std::string_view bytes, uint64_t offset) {
  return offset / 8 < bytes.size() && (bytes[offset / 8] & (0x80 >> (offset % 8))) != 0;
}
inline void FlipBit(std::span<char> bytes, uint64_t offset) {
  bytes[offset / 8] = static_cast<char>(bytes[offset / 8] ^ (0x80 >> (offset % 8)));
}

// One or more bits inside a string, both ends included.
struct BitRange {
  uint64_t first;
  uint64_t last;
};

uint64_t CountBits(std::string_view bytes, BitRange range);
std::optional<uint64_t> FindBit(std::string_view bytes, BitRange range, bool bit);

enum class BitOperator : uint8_t {
  kAnd,
  kOr,
  kXor,
  kNot,
  kOnlyFirst,       // in the first source and in no other
  kOnlyOthers,      // in another source and not in the first
  kFirstAndOthers,  // in the first source and in another
  kExactlyOne,
};

// `result` is as long as the longest source. Shorter ones count as padded with zeros.
void CombineBits(BitOperator op, std::span<const std::string_view> sources, std::span<char> result);

}  // namespace keybell
