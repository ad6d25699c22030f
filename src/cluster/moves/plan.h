#pragma once

#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cluster/slot_map.h"

// How to spread the slots evenly over some shards, with as few moves as can be. The plan follows
// from the slot map alone, so whoever takes it up at any point goes on the same way.
namespace keybell::cluster {

// Adjacent slots in the order in which they move, which may be downward.
struct Stretch {
  int size() const { return std::abs(last - first) + 1; }
  Slot operator[](int index) const { return last < first ? first - index : first + index; }
  Stretch Head(int count) const { return {first, (*this)[count - 1]}; }
  SlotSet AsSet() const;

  Slot first = 0;
  Slot last = 0;
};

struct Transfer {
  std::string source;
  std::string target;
  Stretch slots;
};

// `shards` are those that are to have slots, in order of name. Any others are drained.
int CountSlotsToMove(const SlotMap& map, std::span<const std::string> shards);
// Any head of it may be moved. A home comes only from a drained shard, last and alone.
std::optional<Transfer> NextTransfer(const SlotMap& map, std::span<const std::string> shards);

// The home that the target has after the transfer.
std::string HomeAfter(const SlotMap& map, const Transfer& transfer);
// Gives the slots to the target, with any homes in them, and makes them the source's leftovers.
void HandOver(SlotMap& map, const Transfer& transfer, std::string_view target_home);

}  // namespace keybell::cluster
