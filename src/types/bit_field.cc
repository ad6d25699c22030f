#include "types/bit_field.h"

#include <algorithm>

namespace keybell {
namespace {

// The bytes that a field touches, up to nine, as one number.
__uint128_t Window(const BitField& field, std::string_view bytes) {
  __uint128_t window = 0;
  for (size_t at = field.offset / 8; at < field.end(); ++at) {
    window = window << 8 | (at < bytes.size() ? static_cast<uint8_t>(bytes[at]) : 0U);
  }
  return window;
}

// How many bits of the window follow the field.
int Slack(const BitField& field) {
  return static_cast<int>(field.end() * 8 - field.offset - field.width);
}

// The number that the field's share of the lowest bits stands for.
int64_t Truncate(const BitField& field, uint64_t bits) {
  const int spare = 64 - field.width;
  bits <<= spare;
  return field.is_signed ? static_cast<int64_t>(bits) >> spare
                         : static_cast<int64_t>(bits >> spare);
}

}  // namespace

int64_t BitField::Read(std::string_view bytes) const {
  return Truncate(*this, static_cast<uint64_t>(Window(*this, bytes) >> Slack(*this)));
}

void BitField::Write(std::span<char> bytes, int64_t value) const {
  const __uint128_t mask = __uint128_t{UINT64_MAX >> (64 - width)} << Slack(*this);
  const __uint128_t bits = __uint128_t{static_cast<uint64_t>(value)} << Slack(*this);
  __uint128_t window = (Window(*this, {bytes.data(), bytes.size()}) & ~mask) | (bits & mask);
  for (size_t at = end(); at > offset / 8; window >>= 8) bytes[--at] = static_cast<char>(window);
}

std::optional<int64_t> BitField::Fit(__int128_t value, Overflow overflow) const {
  const __int128_t max = (__int128_t{1} << (is_signed ? width - 1 : width)) - 1;
  const __int128_t min = is_signed ? -max - 1 : 0;
  if (overflow == Overflow::kFail && (value < min || value > max)) return std::nullopt;
  if (overflow == Overflow::kSaturate) value = std::clamp(value, min, max);
  return Truncate(*this, static_cast<uint64_t>(value));
}

}  // namespace keybell
