#include "types/bitmap.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "base/bytes.h"
#include "base/wide.h"

namespace keybell {
namespace {

[[gnu::always_inline]] inline uint64_t OnesIn(const Vector& vector) {
  return std::popcount(vector[0]) + std::popcount(vector[1]) + std::popcount(vector[2]) +
         std::popcount(vector[3]);
}

// Harley and Seal's method. `digits` hold a binary counter for each bit position of a vector. This
// adds 2^kDigits vectors to the counters, and leaves what overflows them in `carry`.
template <int kDigits>
[[gnu::always_inline]] inline void Tally(const char* at, Vector* digits, Vector& carry) {
  if constexpr (kDigits == 0) {
    carry = VectorAt(at);
  } else {
    Vector left;
    Vector right;
    Tally<kDigits - 1>(at, digits, left);
    Tally<kDigits - 1>(at + (kVectorSize << (kDigits - 1)), digits, right);
    Vector& digit = digits[kDigits - 1];
    const Vector odd = left ^ right;
    carry = (left & right) | (odd & digit);
    digit ^= odd;
  }
}

KB_WIDE uint64_t CountOnes(std::string_view bytes) {
  constexpr int kDigits = 4;
  constexpr size_t kStride = kVectorSize << kDigits;
  uint64_t ones = 0;
  if (bytes.size() >= kStride) {
    Vector digits[kDigits] = {};
    bytes.remove_prefix(ForEachStride<kStride, 4>(bytes.size(), [&](size_t offset) {
      Vector carry;
      Tally<kDigits>(&bytes[offset], digits, carry);
      ones += OnesIn(carry) << kDigits;
    }));
    for (int i = 0; i < kDigits; ++i) ones += OnesIn(digits[i]) << i;
  }
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    ones += std::popcount(Load<uint64_t>(bytes.data()));
  }
  for (const char byte : bytes) ones += std::popcount(static_cast<uint8_t>(byte));
  return ones;
}

// The number of bytes at the start that equal `filler`.
KB_WIDE size_t CountLeading(std::string_view bytes, uint8_t filler) {
  constexpr size_t kStride = 4 * kVectorSize;
  const uint64_t word = filler * uint64_t{0x0101010101010101};
  size_t at = 0;
  for (; at + kStride <= bytes.size(); at += kStride) {
    const Vector* vectors = &VectorAt(bytes.data() + at);
    const Vector other =
        (vectors[0] ^ word) | (vectors[1] ^ word) | (vectors[2] ^ word) | (vectors[3] ^ word);
    if ((other[0] | other[1] | other[2] | other[3]) != 0) break;
  }
  while (at + 8 <= bytes.size() && Load<uint64_t>(bytes.data() + at) == word) at += 8;
  while (at < bytes.size() && static_cast<uint8_t>(bytes[at]) == filler) ++at;
  return at;
}

// The bits of a byte from one offset on, and up to one.
unsigned MaskFrom(uint64_t offset) { return 0xffU >> (offset % 8); }
unsigned MaskThrough(uint64_t offset) { return (0xff80U >> (offset % 8)) & 0xffU; }

// Sources are combined a block at a time, so that what is built up stays in the nearest cache.
constexpr size_t kBlockSize = kKiB;

// Calls `visit` with the index and bits of the first `count` vectors, padded with zeros.
template <typename Visit>
[[gnu::always_inline]] inline void ForEachVector(std::string_view bytes, size_t count,
                                                 const Visit& visit) {
  const size_t whole = std::min(bytes.size() / kVectorSize, count);
#pragma GCC unroll 4
  for (size_t i = 0; i < whole; ++i) visit(i, VectorAt(bytes.data() + i * kVectorSize));
  if (whole == count) return;
  Vector rest = {};
  CopyTo(reinterpret_cast<char*>(&rest), bytes.substr(whole * kVectorSize));
  visit(whole, rest);
  for (size_t i = whole + 1; i < count; ++i) visit(i, Vector{});
}

// Fills `count` vectors of `result` from the starts of the sources.
KB_WIDE void CombineBlock(BitOperator op, std::string_view first,
                          std::span<const std::string_view> others, size_t count, Vector* result) {
  const auto with_first = [&](const auto& visit) { ForEachVector(first, count, visit); };
  const auto with_others = [&](const auto& visit) {
    for (const std::string_view other : others) ForEachVector(other, count, visit);
  };
  const auto assign = [=](size_t i, const Vector& bits) { result[i] = bits; };
  const auto unite = [=](size_t i, const Vector& bits) { result[i] |= bits; };
  const auto intersect = [=](size_t i, const Vector& bits) { result[i] &= bits; };
  const auto subtract = [=](size_t i, const Vector& bits) { result[i] &= ~bits; };

  switch (op) {
    case BitOperator::kAnd:
      with_first(assign);
      return with_others(intersect);
    case BitOperator::kOr:
      with_first(assign);
      return with_others(unite);
    case BitOperator::kXor:
      with_first(assign);
      return with_others([=](size_t i, const Vector& bits) { result[i] ^= bits; });
    case BitOperator::kNot:
      return with_first([=](size_t i, const Vector& bits) { result[i] = ~bits; });
    case BitOperator::kOnlyFirst:
      with_first(assign);
      return with_others(subtract);
    case BitOperator::kOnlyOthers:
      std::memset(result, 0, count * kVectorSize);
      with_others(unite);
      return with_first(subtract);
    case BitOperator::kFirstAndOthers:
      std::memset(result, 0, count * kVectorSize);
      with_others(unite);
      return with_first(intersect);
    case BitOperator::kExactlyOne: {
      Vector seen[kBlockSize / kVectorSize];
      with_first([&](size_t i, const Vector& bits) { result[i] = seen[i] = bits; });
      return with_others([&](size_t i, const Vector& bits) {
        result[i] = (result[i] & ~bits) | (bits & ~seen[i]);
        seen[i] |= bits;
      });
    }
  }
}

}  // namespace

uint64_t CountBits(std::string_view bytes, BitRange range) {
  bytes = bytes.substr(range.first / 8, range.last / 8 - range.first / 8 + 1);
  const unsigned before = static_cast<uint8_t>(bytes.front()) & ~MaskFrom(range.first);
  const unsigned after = static_cast<uint8_t>(bytes.back()) & ~MaskThrough(range.last);
  return CountOnes(bytes) - std::popcount(before << 8 | after);
}

std::optional<uint64_t> FindBit(std::string_view bytes, BitRange range, bool bit) {
  const uint8_t filler = bit ? 0x00 : 0xff;
  bytes = bytes.substr(0, range.last / 8 + 1);
  size_t at = range.first / 8;
  uint8_t found = (bytes[at] ^ filler) & MaskFrom(range.first);
  if (found == 0) {
    at += 1 + CountLeading(bytes.substr(at + 1), filler);
    if (at == bytes.size()) return std::nullopt;
    found = bytes[at] ^ filler;
  }
  const uint64_t offset = at * 8 + std::countl_zero(found);
  return offset <= range.last ? std::optional(offset) : std::nullopt;
}

void CombineBits(BitOperator op, std::span<const std::string_view> sources,
                 std::span<char> result) {
  std::string_view first = sources.front();
  std::vector<std::string_view> others(sources.begin() + 1, sources.end());
  const auto advance = [&](size_t size) {
    result = result.subspan(size);
    first.remove_prefix(std::min(size, first.size()));
    for (std::string_view& other : others) other.remove_prefix(std::min(size, other.size()));
  };

  // As far as all sources reach, blocks can be taken in any order.
  constexpr size_t kStride = kBlockSize / 2;
  const size_t shortest = std::ranges::min(sources, {}, &std::string_view::size).size();
  const size_t done = ForEachStride<kStride, 2>(shortest, [&](size_t offset) {
    for (size_t i = 0; i < others.size(); ++i) others[i] = sources[i + 1].substr(offset);
    CombineBlock(op, first.substr(offset), others, kStride / kVectorSize,
                 reinterpret_cast<Vector*>(&result[offset]));
  });
  std::ranges::copy(sources.subspan(1), others.begin());
  advance(done);

  while (!result.empty()) {
    // Sources that have run out all have the same effect, so one of them stands for the rest.
    if (std::erase(others, std::string_view()) > 0) others.emplace_back();

    const size_t size = std::min(result.size(), kBlockSize);
    if (size % kVectorSize == 0) {
      CombineBlock(op, first, others, size / kVectorSize, reinterpret_cast<Vector*>(result.data()));
    } else {
      Vector last[kBlockSize / kVectorSize];
      CombineBlock(op, first, others, size / kVectorSize + 1, last);
      std::memcpy(result.data(), last, size);
    }
    advance(size);
  }
}

}  // namespace keybell
