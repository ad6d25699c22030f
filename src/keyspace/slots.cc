#include "keyspace/slots.h"

#include <array>
#include <cstddef>

namespace keybell {
namespace {

// A cluster hashes each key several times in a command, so this CRC (XMODEM) takes eight bytes at a
// step, where Boost's takes one. Table n gives what a byte adds when n more follow it.
constexpr size_t kStep = 8;
constexpr auto kTables = [] {
  constexpr unsigned kPolynomial = 0x1021;
  std::array<std::array<uint16_t, 256>, kStep> tables{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    unsigned crc = byte << 8;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc & 0x8000) != 0 ? kPolynomial : 0);
      table[byte] = static_cast<uint16_t>(crc);
    }
  }
  return tables;
}();

// Takes kCount bytes off the front, if there are so many.
template <size_t kCount>
bool Take(std::string_view& bytes, unsigned& crc) {
  if (bytes.size() < kCount) return false;
  unsigned next = kCount == 1 ? (crc & 0xff) << 8 : 0;
#pragma GCC unroll 8
  for (size_t i = 0; i < kCount; ++i) {
    const unsigned carried = i == 0 ? crc >> 8 : i == 1 ? crc & 0xff : 0;
    next ^= kTables[kCount - 1 - i][static_cast<uint8_t>(bytes[i]) ^ carried];
  }
  crc = next;
  bytes.remove_prefix(kCount);
  return true;
}

}  // namespace

Slot SlotOf(std::string_view key) {
  if (const size_t open = key.find('{'); open != std::string_view::npos) {
    const size_t close = key.find('}', open);
    if (close != std::string_view::npos && close > open + 1) {
      key = key.substr(open + 1, close - open - 1);
    }
  }
  unsigned crc = 0;
  while (Take<kStep>(key, crc)) continue;
  Take<4>(key, crc);
  Take<2>(key, crc);
  Take<1>(key, crc);
  return crc % kSlotCount;
}

}  // namespace keybell
