#include <algorithm>
#include <vector>

#include "cluster/routing/commands.h"
#include "engine/engine.h"

namespace keybell::cluster {
namespace {

bool IsSlot(int64_t number) { return number >= 0 && number < kSlotCount; }

const HashTable<Entry>& KeysIn(const Call& call, int64_t slot) {
  return call.db.store().table().OfSlot(static_cast<Slot>(slot));
}

// CLUSTER KEYSLOT key
Status KeySlot(Call& call) {
  KB_TRY(ViewOf(call).CheckEnabled());
  return call.reply.Integer(SlotOf(call.args[2]));
}

// CLUSTER COUNTKEYSINSLOT slot
Status CountKeys(Call& call) {
  KB_TRY(ViewOf(call).CheckEnabled());
  KB_TRY(const int64_t slot, ToInteger(call.args[2]));
  if (!IsSlot(slot)) return Error("ERR Invalid slot");
  return call.reply.Integer(KeysIn(call, slot).size());
}

// CLUSTER GETKEYSINSLOT slot count
Status ListKeys(Call& call) {
  KB_TRY(ViewOf(call).CheckEnabled());
  KB_TRY(const int64_t slot, ToInteger(call.args[2]));
  KB_TRY(const int64_t count, ToInteger(call.args[3]));
  if (!IsSlot(slot) || count < 0) return Error("ERR Invalid slot or number of keys");
  const HashTable<Entry>& keys = KeysIn(call, slot);
  size_t left = std::min<size_t>(count, keys.size());
  call.reply.Array(left);
  for (uint64_t cursor = 0; left > 0;) {
    cursor = keys.Scan(cursor, [&](const Entry* entry) {
      if (left == 0) return;
      call.reply.Bulk(entry->key());
      --left;
    });
  }
  return Ok();
}

std::vector<Slot> OwnSlots(const Call& call, int64_t first, int64_t last) {
  const SlotSet& own = ViewOf(call).holding().slots;
  std::vector<Slot> slots;
  for (int64_t slot = first; slot <= last; ++slot) {
    if (own[slot]) slots.push_back(static_cast<Slot>(slot));
  }
  return slots;
}

Result<std::vector<Slot>> SlotsInRange(const Call& call) {
  constexpr std::string_view kNoSlot = "ERR Invalid or out of range slot";
  KB_TRY(const int64_t first, ToIntegerIn(call.args[3], 0, kSlotCount - 1, kNoSlot));
  KB_TRY(const int64_t last, ToIntegerIn(call.args[4], 0, kSlotCount - 1, kNoSlot));
  if (first > last) {
    return Error("ERR Start slot number {} is greater than end slot number {}", first, last);
  }
  return OwnSlots(call, first, last);
}

Result<std::vector<Slot>> SlotsInOrder(const Call& call) {
  constexpr std::string_view kBadLimit =
      "ERR Limit has to lie in between 1 and 16384 (maximum number of slots).";
  ArgReader reader(call.args_from(3));
  if (!reader.Accept("key-count")) return Error("ERR Unrecognized sort metric for ORDERBY.");
  size_t limit = kSlotCount;
  int64_t sign = -1;
  while (reader.more()) {
    if (reader.Accept("limit", 1)) {
      limit = reader.Take(ToIntegerIn(reader.Next(), 1, kSlotCount, kBadLimit));
    } else if (reader.Accept("asc")) {
      sign = +1;
    } else if (reader.Accept("desc")) {
      sign = -1;
    } else {
      reader.Fail();
    }
  }
  KB_TRY(reader.Finish());
  std::vector<Slot> slots = OwnSlots(call, 0, kSlotCount - 1);
  std::ranges::stable_sort(
      slots, {}, [&](Slot slot) { return sign * static_cast<int64_t>(KeysIn(call, slot).size()); });
  slots.resize(std::min(limit, slots.size()));
  return slots;
}

// CLUSTER SLOT-STATS <SLOTSRANGE first last | ORDERBY KEY-COUNT [LIMIT count] [ASC | DESC]>
Status DescribeSlots(Call& call) {
  KB_TRY(ViewOf(call).CheckEnabled());
  const bool by_range = call.args.size() == 5 && EqualsIgnoringCase(call.args[2], "slotsrange");
  if (!by_range && !EqualsIgnoringCase(call.args[2], "orderby")) {
    return UnknownUse("CLUSTER", call.args[1]);
  }
  KB_TRY(const std::vector<Slot> slots, by_range ? SlotsInRange(call) : SlotsInOrder(call));
  call.reply.Array(slots.size());
  for (const Slot slot : slots) {
    call.reply.Array(2);
    call.reply.Integer(slot);
    call.reply.Map(1);
    call.reply.Bulk("key-count");
    call.reply.Integer(KeysIn(call, slot).size());
  }
  return Ok();
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"cluster|keyslot", KeySlot, 3, kLoading | kStale, {}, {},
     "Gives the slot of a key."},
    {"cluster|countkeysinslot", CountKeys, 3, kStale, {}, {},
     "Counts the keys that this node stores in a slot."},
    {"cluster|getkeysinslot", ListKeys, 4, kStale, {}, {},
     "Lists some of the keys that this node stores in a slot."},
    {"cluster|slot-stats", DescribeSlots, -4, kLoading | kStale, {}, {},
     "Counts the keys in a range of this shard's slots, or in its fullest ones."},
};
// clang-format on

}  // namespace

void AddSlotCommands(Engine& engine, View& view) {
  engine.commands().Add(Group::kCluster, kRows, &view);
}

}  // namespace keybell::cluster
