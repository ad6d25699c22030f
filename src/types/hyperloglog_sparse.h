#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

// The sparse form of a HyperLogLog: its registers in order, as runs of one value.
//
//   00nnnnnn            n + 1 zeros
//   01nnnnnn nnnnnnnn   the same, up to 16,384
//   1vvvvvnn            n + 1 registers of value v + 1
//
// The code comes from clients, so nothing here trusts it.
namespace keybell::sparse {

inline constexpr int kMaxValue = 32;

struct Run {
  uint8_t value = 0;
  uint32_t length = 0;
};

// The start of a run: its offset in the code, and the index of its first register.
struct Position {
  size_t offset = 0;
  size_t index = 0;
};

// Gives the run at `position` and moves past it. Empty if no whole run is left.
inline std::optional<Run> TakeRun(std::string_view code, Position& position) {
  if (position.offset >= code.size()) return std::nullopt;
  const uint32_t byte = static_cast<uint8_t>(code[position.offset]);
  Run run{0, byte + 1};
  if (byte >= 0x80) {
    run = {static_cast<uint8_t>(((byte >> 2) & 0x1f) + 1), (byte & 3) + 1};
  } else if (byte >= 0x40) {
    if (position.offset + 1 == code.size()) return std::nullopt;
    run.length = ((byte & 0x3f) << 8 | static_cast<uint8_t>(code[++position.offset])) + 1;
  }
  ++position.offset;
  position.index += run.length;
  return run;
}

// Goes on from `from` to a position shortly before a register. Editing that register or later ones
// leaves the position valid.
Position Approach(std::string_view code, Position from, size_t index);

// Bytes to put in the place of others.
struct Edit {
  std::string_view inserted() const { return {bytes, size}; }

  size_t offset = 0;
  size_t removed = 0;
  // By how much the code grows before runs are joined, which is what counts against its limit.
  int growth = 0;
  size_t size = 0;
  char bytes[12];
};

enum class Finding : uint8_t { kHighEnough, kTooLow, kMissing };

// Looks for a register from a position that Approach gave. If it is under `value`, which is at most
// kMaxValue, `edit` says how to raise it.
Finding PlanRaise(std::string_view code, Position from, size_t index, uint8_t value, Edit& edit);

}  // namespace keybell::sparse
