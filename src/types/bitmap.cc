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
    bytes.remove_prefix(ForEachStride<kStride>(bytes, [&](size_t offset) {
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

// All sources are read side by side, as many vectors at a time as the registers hold.
constexpr size_t kVectors = 4;
constexpr size_t kStep = kVectors * kVectorSize;

// Bytes that are missing count as zeros. `room` is for the step in which they end.
[[gnu::always_inline]] inline const Vector* StepAt(std::string_view bytes, size_t offset,
                                                   char* room) {
  static constexpr char kZeros[kStep] = {};
  if (offset + kStep <= bytes.size()) [[likely]] {
    FetchAhead<kStep>(&bytes[offset]);
    return &VectorAt(&bytes[offset]);
  }
  if (offset >= bytes.size()) return &VectorAt(kZeros);
  std::fill(CopyTo(room, bytes.substr(offset)), room + kStep, 0);
  return &VectorAt(room);
}

// Of each bit of some sources: in how many it is set.
struct Votes {
  Vector any = {};
  Vector several = {};
  Vector odd = {};
  Vector all = ~Vector{};
};

template <BitOperator kOperator>
[[gnu::always_inline]] inline void Decide(const Vector& first, const Votes& others,
                                          Vector& result) {
  using enum BitOperator;
  if (kOperator == kAnd) result = first & others.all;
  if (kOperator == kOr) result = first | others.any;
  if (kOperator == kXor) result = first ^ others.odd;
  if (kOperator == kNot) result = ~first;
  if (kOperator == kOnlyFirst) result = first & ~others.any;
  if (kOperator == kOnlyOthers) result = others.any & ~first;
  if (kOperator == kFirstAndOthers) result = first & others.any;
  if (kOperator == kExactlyOne) result = (first ^ others.any) & ~others.several;
}

// The compiler leaves out the votes that the operator does not need.
template <BitOperator kOperator>
[[gnu::always_inline]] inline void Combine(std::string_view first,
                                           std::vector<std::string_view>& others,
                                           std::span<char> result) {
  constexpr size_t kTidyPeriod = 32 * kStep;
  char room[kStep];
  char last[kStep];
  for (size_t offset = 0; offset < result.size(); offset += kStep) {
    // Sources that have run out all have the same effect, so one of them stands for the rest.
    const auto has_run_out = [offset](std::string_view other) { return other.size() <= offset; };
    if (offset % kTidyPeriod == 0 && std::erase_if(others, has_run_out) > 0) others.emplace_back();

    Votes votes[kVectors];
    for (const std::string_view other : others) {
      const Vector* bits = StepAt(other, offset, room);
#pragma GCC unroll 4
      for (size_t i = 0; i < kVectors; ++i) {
        votes[i].several |= votes[i].any & bits[i];
        votes[i].any |= bits[i];
        votes[i].odd ^= bits[i];
        votes[i].all &= bits[i];
      }
    }
    const Vector* bits = StepAt(first, offset, room);
    const bool whole = offset + kStep <= result.size();
    auto* to = reinterpret_cast<Vector*>(whole ? &result[offset] : last);
#pragma GCC unroll 4
    for (size_t i = 0; i < kVectors; ++i) Decide<kOperator>(bits[i], votes[i], to[i]);
    if (!whole) CopyTo(&result[offset], {last, result.size() - offset});
  }
}

KB_WIDE void Combine(BitOperator op, std::string_view first, std::vector<std::string_view> others,
                     std::span<char> result) {
  using enum BitOperator;
  switch (op) {
    case kAnd:
      return Combine<kAnd>(first, others, result);
    case kOr:
      return Combine<kOr>(first, others, result);
    case kXor:
      return Combine<kXor>(first, others, result);
    case kNot:
      return Combine<kNot>(first, others, result);
    case kOnlyFirst:
      return Combine<kOnlyFirst>(first, others, result);
    case kOnlyOthers:
      return Combine<kOnlyOthers>(first, others, result);
    case kFirstAndOthers:
      return Combine<kFirstAndOthers>(first, others, result);
    case kExactlyOne:
      return Combine<kExactlyOne>(first, others, result);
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
  Combine(op, sources.front(), {sources.begin() + 1, sources.end()}, result);
}

}  // namespace keybell
