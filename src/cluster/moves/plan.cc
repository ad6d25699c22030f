#include "cluster/moves/plan.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

namespace keybell::cluster {
namespace {

// How many slots each shard has to give, or if negative to take.
using Surpluses = std::map<std::string_view, int>;

int CountOf(const SlotMap& map, std::string_view shard) {
  const auto found = map.find(shard);
  return found == map.end() ? 0 : static_cast<int>(found->second.slots.count());
}

SlotSet HomeSlot(const Holding& holding) {
  return holding.home.empty() ? SlotSet() : SlotSet().set(SlotOf(holding.home));
}

SlotSet PinnedSlots(const Holding& holding) {
  SlotSet slots = HomeSlot(holding);
  for (const std::string& tag : holding.sealed_homes) slots.set(SlotOf(tag));
  return slots;
}

// What a shard may give at each stage of a plan.
SlotSet Ordinary(const Holding& holding) { return holding.slots & ~PinnedSlots(holding); }
SlotSet AllButHome(const Holding& holding) { return holding.slots & ~HomeSlot(holding); }
SlotSet All(const Holding& holding) { return holding.slots; }

Surpluses SurplusesOf(const SlotMap& map, std::span<const std::string> shards) {
  Surpluses surpluses;
  if (shards.empty()) return surpluses;
  for (const auto& [name, holding] : map) surpluses[name] = CountOf(map, name);

  // The slots that do not divide evenly stay with shards that have them.
  const int share = kSlotCount / static_cast<int>(shards.size());
  int spare = kSlotCount % static_cast<int>(shards.size());
  std::vector<std::string_view> ranked(shards.begin(), shards.end());
  std::ranges::stable_partition(ranked, [&](auto name) { return surpluses[name] > share; });
  for (const std::string_view name : ranked) {
    int& surplus = surpluses[name];
    surplus -= share + (spare-- > 0 ? 1 : 0);
    if (surplus <= 0) continue;
    surplus = std::min(surplus, static_cast<int>(Ordinary(map.find(name)->second).count()));
  }
  return surpluses;
}

// Empty unless the slot exists, and is of a shard that has slots to take.
std::string_view TakerAt(const SlotMap& map, const Surpluses& surpluses, int slot) {
  if (slot < 0 || slot >= kSlotCount) return {};
  for (const auto& [name, holding] : map) {
    if (holding.slots[slot] && surpluses.at(name) < 0) return name;
  }
  return {};
}

// Ranges stay few if slots go from an end of one: best to the neighbour there, or else so that no
// pinned slot is cut off, and from the shortest range, which may go whole.
Transfer ChooseAmong(const SlotSet& movable, std::string_view source, const SlotMap& map,
                     const Surpluses& surpluses) {
  const SlotSet& owned = map.find(source)->second.slots;
  std::optional<std::tuple<bool, bool, int>> best;
  Transfer transfer{.source = std::string(source)};
  const auto consider = [&](Stretch stretch, int beyond) {
    const std::string_view taker = TakerAt(map, surpluses, beyond);
    const bool cuts_off = beyond >= 0 && beyond < kSlotCount && owned[beyond];
    const std::tuple cost(taker.empty(), cuts_off, stretch.size());
    if (best && *best <= cost) return;
    best = cost;
    transfer.target = taker;
    transfer.slots = stretch;
  };
  for (const auto [first, last] : RangesOf(movable)) {
    consider({last, first}, last + 1);
    consider({first, last}, first - 1);
  }
  if (transfer.target.empty()) {
    transfer.target =
        std::ranges::find_if(surpluses, [](auto& of) { return of.second < 0; })->first;
  }
  transfer.slots = transfer.slots.Head(
      std::min({transfer.slots.size(), surpluses.at(source), -surpluses.at(transfer.target)}));
  return transfer;
}

}  // namespace

SlotSet Stretch::AsSet() const {
  return SlotSet().set() >> (kSlotCount - size()) << std::min(first, last);
}

int CountSlotsToMove(const SlotMap& map, std::span<const std::string> shards) {
  int to_give = 0;
  int to_take = 0;
  for (const auto& [name, surplus] : SurplusesOf(map, shards)) {
    (surplus > 0 ? to_give : to_take) += std::abs(surplus);
  }
  return std::min(to_give, to_take);
}

std::optional<Transfer> NextTransfer(const SlotMap& map, std::span<const std::string> shards) {
  if (CountSlotsToMove(map, shards) == 0) return std::nullopt;
  const Surpluses surpluses = SurplusesOf(map, shards);
  for (const auto stage : {Ordinary, AllButHome, All}) {
    for (const auto& [name, holding] : map) {
      if (surpluses.at(name) <= 0) continue;
      const SlotSet movable = stage(holding);
      if (movable.any()) return ChooseAmong(movable, name, map, surpluses);
    }
  }
  return std::nullopt;
}

std::string HomeAfter(const SlotMap& map, const Transfer& transfer) {
  const auto found = map.find(transfer.target);
  if (found != map.end() && !found->second.home.empty()) return found->second.home;
  return HomeTagFor(transfer.target, transfer.slots.first);
}

void HandOver(SlotMap& map, const Transfer& transfer, std::string_view target_home) {
  const SlotSet slots = transfer.slots.AsSet();
  Holding& source = map[transfer.source];
  Holding& target = map[transfer.target];
  source.slots &= ~slots;
  source.leftovers |= slots;
  target.slots |= slots;
  target.leftovers &= ~slots;
  target.home = target_home;
  for (std::string& tag : std::exchange(source.sealed_homes, {})) {
    (slots[SlotOf(tag)] ? target : source).sealed_homes.push_back(std::move(tag));
  }
  if ((HomeSlot(source) & slots).any()) {
    target.sealed_homes.push_back(std::exchange(source.home, {}));
  }
}

}  // namespace keybell::cluster
