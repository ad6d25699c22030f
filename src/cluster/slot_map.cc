#include "cluster/slot_map.h"

#include <algorithm>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "cluster/fields.h"

namespace keybell::cluster {
namespace {

// Takes what stands before the next separator off the text, and that too.
std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

}  // namespace

std::vector<SlotRange> RangesOf(const SlotSet& slots) {
  std::vector<SlotRange> ranges;
  for (Slot slot = 0; slot < kSlotCount; ++slot) {
    if (!slots[slot]) continue;
    if (ranges.empty() || ranges.back().last + 1 != slot) ranges.push_back({slot, slot});
    ranges.back().last = slot;
  }
  return ranges;
}

std::string FormatSlots(const SlotSet& slots, char separator) {
  std::string text;
  for (const auto [first, last] : RangesOf(slots)) {
    if (!text.empty()) text += separator;
    text += first == last ? std::to_string(first) : fmt::format("{}-{}", first, last);
  }
  return text;
}

Result<SlotSet> ParseSlots(std::string_view text) {
  SlotSet slots;
  while (!text.empty()) {
    std::string_view range = TakeUntil(text, ',');
    const auto first = ParseUnsigned(TakeUntil(range, '-'));
    const auto last = range.empty() ? first : ParseUnsigned(range);
    if (!first || !last || *first > *last || *last >= kSlotCount) {
      return Error("slots are ranges from 0 to {}", kSlotCount - 1);
    }
    for (size_t slot = *first; slot <= *last; ++slot) slots.set(slot);
  }
  return slots;
}

std::string HomeTagFor(std::string_view shard, Slot slot) {
  for (int number = 0;; ++number) {
    std::string tag = fmt::format("{}.{}", shard, number);
    if (SlotOf(tag) == slot) return tag;
  }
}

std::string FormatSlotMap(const SlotMap& map) {
  std::string text;
  for (const auto& [shard, holding] : map) {
    if (holding.empty()) continue;
    text += Fields()
                .Set("shard", shard)
                .Set("slots", FormatSlots(holding.slots))
                .Set("home", holding.home)
                .Set("sealed-homes", holding.sealed_homes)
                .Set("leftovers", FormatSlots(holding.leftovers))
                .Format();
    text += '\n';
  }
  return text;
}

Result<SlotMap> ParseSlotMap(std::string_view text) {
  SlotMap map;
  SlotSet owned;
  while (!text.empty()) {
    KB_TRY(const Fields fields, Fields::Parse(TakeUntil(text, '\n')));
    Holding holding{.home = fields.Text("home"), .sealed_homes = fields.List("sealed-homes")};
    KB_TRY(holding.slots, ParseSlots(fields.Text("slots")));
    KB_TRY(holding.leftovers, ParseSlots(fields.Text("leftovers")));
    if (((owned | holding.leftovers) & holding.slots).any()) {
      return Error("shard {} has a slot that is not its alone", Quote(fields.Text("shard")));
    }
    owned |= holding.slots;
    map.emplace(fields.Text("shard"), std::move(holding));
  }
  return map;
}

}  // namespace keybell::cluster
