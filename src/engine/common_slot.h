#pragma once

#include <optional>
#include <string_view>

#include "engine/key_positions.h"
#include "keyspace/slots.h"

namespace keybell {

// Finds whether the keys and shard channels of some commands are all in one slot.
struct CommonSlot {
  void Add(std::string_view key) {
    const Slot of_key = SlotOf(key);
    crossed |= slot.has_value() && *slot != of_key;
    slot = of_key;
  }
  void Add(const CommandRow& command, Args args) {
    ForEachKey(command, args, [this](std::string_view key, int /*flags*/) { Add(key); });
  }

  std::optional<Slot> slot;  // empty while there has been no key
  bool crossed = false;
};

}  // namespace keybell
