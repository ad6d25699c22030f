#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "keyspace/slots.h"

namespace keybell::cluster {

struct SlotRange {
  Slot first;
  Slot last;
};

std::vector<SlotRange> RangesOf(const SlotSet& slots);
// Such as "0-99,105".
std::string FormatSlots(const SlotSet& slots, char separator = ',');
Result<SlotSet> ParseSlots(std::string_view text);

// A hash tag that names the shard, and belongs to the slot.
std::string HomeTagFor(std::string_view shard, Slot slot);

// What a shard has of the slots.
struct Holding {
  bool empty() const { return slots.none() && leftovers.none(); }

  SlotSet slots;
  // The hash tag of its feeds' partitions, for as long as it has a slot. It is in one of them.
  std::string home;
  // The homes of drained shards that have come to it, with their sealed partitions.
  std::vector<std::string> sealed_homes;
  // Slots that are another's, and whose keys it has yet to delete. It deletes no others.
  SlotSet leftovers;
};

// By shard. It is one record, so a slot always has one owner.
using SlotMap = std::map<std::string, Holding, std::less<>>;

// Empty holdings are left out.
std::string FormatSlotMap(const SlotMap& map);
Result<SlotMap> ParseSlotMap(std::string_view text);

}  // namespace keybell::cluster
