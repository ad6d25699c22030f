#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace keybell {

// What becomes of a number that its field cannot hold.
enum class Overflow : uint8_t { kWrap, kSaturate, kFail };

// An integer at any bit of a string, with its highest bit first.
struct BitField {
  // The size of the shortest string that holds it.
  size_t end() const { return (offset + width + 7) / 8; }

  // Bits past the end are clear.
  int64_t Read(std::string_view bytes) const;
  void Write(std::span<char> bytes, int64_t value) const;
  // What to store for `value`, if anything.
  std::optional<int64_t> Fit(__int128_t value, Overflow overflow) const;

  uint64_t offset = 0;
  int width = 1;  // up to 64 if it is signed, and 63 if not
  bool is_signed = false;
};

}  // namespace keybell
