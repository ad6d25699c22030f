#include "keyspace/deadline_index.h"

#include <array>
#include <bit>
#include <boost/container/deque.hpp>
#include <map>
#include <set>
#include <utility>

#include "base/check.h"
#include "base/compactor.h"

namespace keybell {
namespace {

constexpr int kLevelBits = 8;
constexpr int kLevels = 8;
// A level outside the wheels, whose slots start at the numbers of their groups.
constexpr int kAside = kLevels;
// When recalled entries count as due.
constexpr int64_t kLongAgo = INT64_MIN;

// A slot is a queue of entries, in chunks. An entry's place is its chunk's number and its cell's.
constexpr uint32_t kChunkCells = 64;
constexpr uint32_t kNoChunk = UINT32_MAX / kChunkCells;
using Cells = std::array<Entry*, kChunkCells>;

// A vector would stop all clients while it copies itself.
template <typename T>
using Growing =
    boost::container::deque<T, void,
                            boost::container::deque_options_t<boost::container::block_bytes<4096>>>;

constexpr int64_t WidthOf(int level) { return int64_t{1} << (kLevelBits * level); }

// The widest level whose slot for `due` starts more than its own width away.
int LevelFor(int64_t due, int64_t now) {
  const uint64_t distance = due > now ? due - now : now - due;
  return (static_cast<int>(std::bit_width(distance / 2 | 1)) - 1) / kLevelBits;
}

int64_t SlotStart(int level, int64_t due) { return due & ~(WidthOf(level) - 1); }

int64_t FirstWorkIn(int level, int64_t start) {
  return level == 0 ? start + 1 : start - WidthOf(level);
}

}  // namespace

struct DeadlineIndex::Slot {
  int64_t start;
  int level;
  uint32_t first;  // places
  uint32_t last;
};

struct DeadlineIndex::Wheels {
  struct Chunk {
    std::unique_ptr<Cells> cells;
    Slot* slot = nullptr;
    uint32_t previous = kNoChunk;
    uint32_t next = kNoChunk;  // also links the unused chunks
    uint32_t index_in_used = 0;
  };

  Chunk& ChunkOf(uint32_t place) { return chunks[place / kChunkCells]; }
  Entry*& CellAt(uint32_t place) { return (*ChunkOf(place).cells)[place % kChunkCells]; }

  Slot*& RecentSlot(int level, int64_t start) {
    return recent[((start >> (kLevelBits * (level % kLevels))) + level * 331) % recent.size()];
  }

  // Returns the place of its first cell.
  uint32_t AddChunk(Slot& slot, uint32_t previous) {
    if (unused == kNoChunk) {
      KB_CHECK(chunks.size() < kNoChunk);
      unused = chunks.size();
      chunks.emplace_back();
    }
    const uint32_t number = std::exchange(unused, chunks[unused].next);
    chunks[number] = {std::make_unique_for_overwrite<Cells>(), &slot, previous, kNoChunk,
                      static_cast<uint32_t>(used.size())};
    if (previous != kNoChunk) chunks[previous].next = number;
    used.push_back(number);
    return number * kChunkCells;
  }

  void FreeChunkOf(uint32_t place) {
    const uint32_t index = ChunkOf(place).index_in_used;
    chunks[used[index] = used.back()].index_in_used = index;
    used.pop_back();
    ChunkOf(place) = {.next = std::exchange(unused, place / kChunkCells)};
  }

  // The first and the last place that hold entries, in a chunk that is in use.
  std::pair<uint32_t, uint32_t> PlacesIn(uint32_t number) const {
    const Slot& slot = *chunks[number].slot;
    return {slot.first / kChunkCells == number ? slot.first : number * kChunkCells,
            slot.last / kChunkCells == number ? slot.last : (number + 1) * kChunkCells - 1};
  }

  // Returns a new place at the end of a slot.
  uint32_t Extend(int level, int64_t start) {
    Slot*& slot = RecentSlot(level, start);
    if (slot == nullptr || slot->start != start || slot->level != level) {
      const auto [found, added] = levels[level].try_emplace(start, Slot{start, level});
      slot = &found->second;
      if (added) return slot->first = slot->last = AddChunk(*slot, kNoChunk);
    }
    if ((slot->last + 1) % kChunkCells != 0) return ++slot->last;
    return slot->last = AddChunk(*slot, slot->last / kChunkCells);
  }

  void Vacate(uint32_t place) {
    Slot& slot = *ChunkOf(place).slot;
    if (slot.first == slot.last) {
      FreeChunkOf(place);
      RecentSlot(slot.level, slot.start) = nullptr;
      if (slot.level == kAside) recalled.erase(slot.start);
      levels[slot.level].erase(int64_t{slot.start});
    } else if (place == slot.first) {
      if (++slot.first % kChunkCells != 0) return;
      slot.first = ChunkOf(place).next * kChunkCells;
      FreeChunkOf(place);
    } else {
      const uint32_t last = slot.last;
      (CellAt(place) = CellAt(last))->set_place(place);
      if (slot.last-- % kChunkCells != 0) return;
      slot.last = (ChunkOf(last).previous + 1) * kChunkCells - 1;
      FreeChunkOf(last);
    }
  }

  // Of slots that start together the widest comes first, as it may hold entries for the others.
  const Slot* Earliest() const {
    const Slot* earliest = nullptr;
    for (const auto& level : std::span(levels).first<kLevels>()) {
      if (level.empty()) continue;
      const Slot& slot = level.begin()->second;
      if (earliest == nullptr || slot.start <= earliest->start) earliest = &slot;
    }
    return earliest;
  }

  // Only slots with entries exist. Unlike a ring, a map is indifferent to steps of the clock.
  std::array<std::map<int64_t, Slot>, kLevels + 1> levels;
  std::set<int64_t> recalled;  // groups that still have entries
  int64_t recalled_at = 0;
  std::array<Slot*, 1024> recent{};
  Growing<Chunk> chunks;
  uint32_t unused = kNoChunk;
  Growing<uint32_t> used;
};

DeadlineIndex::DeadlineIndex() = default;
DeadlineIndex::~DeadlineIndex() = default;

size_t DeadlineIndex::memory() const {
  if (!wheels_) return 0;
  return sizeof(Wheels) + wheels_->chunks.size() * sizeof(Wheels::Chunk) +
         wheels_->used.size() * (sizeof(uint32_t) + sizeof(Cells));
}

void DeadlineIndex::Insert(Entry& entry, int64_t due, int64_t now) {
  if (!wheels_) wheels_ = std::make_unique<Wheels>();
  const int level = LevelFor(due, now);
  const uint32_t place = wheels_->Extend(level, SlotStart(level, due));
  wheels_->CellAt(place) = &entry;
  entry.set_place(place);
  ++size_;
}

void DeadlineIndex::Remove(const Entry& entry) {
  wheels_->Vacate(entry.place());
  if (--size_ == 0 && wheels_->chunks.size() > kChunkCells) wheels_.reset();
}

void DeadlineIndex::Refile(Entry& entry, int64_t due, int64_t now) {
  wheels_->Vacate(entry.place());
  --size_;
  Insert(entry, due, now);
}

void DeadlineIndex::Hasten(Entry& entry, int64_t due, int64_t now) {
  if (due < wheels_->ChunkOf(entry.place()).slot->start) Refile(entry, due, now);
}

void DeadlineIndex::Relink(Entry& entry) { wheels_->CellAt(entry.place()) = &entry; }

void DeadlineIndex::Prefetch(const Entry& entry) const {
  keybell::Prefetch(static_cast<const void*>(&wheels_->CellAt(entry.place())));
}

void DeadlineIndex::SetAside(Entry& entry, int group) {
  wheels_->Vacate(entry.place());
  entry.set_place(wheels_->Extend(kAside, group));
  Relink(entry);
}

void DeadlineIndex::Recall(FunctionRef<bool(int group)> wanted, int64_t now) {
  if (size_ == 0) return;
  wheels_->recalled.clear();
  wheels_->recalled_at = now;
  for (const auto& [group, slot] : wheels_->levels[kAside]) {
    if (wanted(static_cast<int>(group))) wheels_->recalled.insert(wheels_->recalled.end(), group);
  }
}

int64_t DeadlineIndex::earliest() const {
  if (size_ == 0) return kNever;
  if (!wheels_->recalled.empty()) return kLongAgo;
  const Slot* slot = wheels_->Earliest();
  return slot != nullptr ? slot->start : kNever;
}

int64_t DeadlineIndex::next_work() const {
  if (size_ > 0 && !wheels_->recalled.empty()) return kLongAgo;
  int64_t next = kNever;
  for (int level = 0; level < kLevels && size_ > 0; ++level) {
    if (wheels_->levels[level].empty()) continue;
    next = std::min(next, FirstWorkIn(level, wheels_->levels[level].begin()->first));
  }
  return next;
}

int64_t DeadlineIndex::FirstWorkFor(int64_t due, int64_t now) {
  const int level = LevelFor(due, now);
  return FirstWorkIn(level, SlotStart(level, due));
}

std::span<Entry*> DeadlineIndex::Front(const Slot& slot, std::span<Entry*> room) const {
  const bool one_chunk = slot.first / kChunkCells == slot.last / kChunkCells;
  const size_t in_chunk =
      one_chunk ? slot.last - slot.first + 1 : kChunkCells - slot.first % kChunkCells;
  const std::span<Entry*> front = room.first(std::min(room.size(), in_chunk));
  std::copy_n(&wheels_->CellAt(slot.first), front.size(), front.begin());
  for (const Entry* entry : front) {
    keybell::Prefetch(entry);
    keybell::Prefetch(reinterpret_cast<const char*>(entry) + 32);
  }
  return front;
}

std::span<Entry*> DeadlineIndex::TakeDue(int64_t now, std::span<Entry*> due) {
  if (!wheels_->recalled.empty()) [[unlikely]] {
    for (Entry* entry : Front(wheels_->levels[kAside].at(*wheels_->recalled.begin()), due)) {
      Refile(*entry, entry->due(), wheels_->recalled_at);
    }
    return {};
  }
  const Slot slot = *wheels_->Earliest();
  KB_CHECK(slot.start < now);
  size_t count = 0;
  for (Entry* entry : Front(slot, due)) {
    const int64_t time = entry->due();
    if (slot.level == 0 && time == slot.start) {
      due[count++] = entry;
    } else {
      // Measured from the slot, the entry reaches a narrower one however far the clock has jumped.
      Refile(*entry, time, slot.start);
    }
  }
  return due.first(count);
}

bool DeadlineIndex::SortAhead(int64_t now) {
  for (int level = 1; level < kLevels && size_ > 0; ++level) {
    if (wheels_->levels[level].empty()) continue;
    const Slot slot = wheels_->levels[level].begin()->second;
    if (FirstWorkIn(level, slot.start) > now) continue;
    Cells room;
    for (Entry* entry : Front(slot, room)) Refile(*entry, entry->due(), std::min(now, slot.start));
    return true;
  }
  return false;
}

Entry* DeadlineIndex::Sample(Random& random) const {
  while (size_ > 0) {
    const uint32_t number = wheels_->used[random.Below(wheels_->used.size())];
    const auto [first, last] = wheels_->PlacesIn(number);
    const uint32_t place = first + random.Below(kChunkCells);
    if (place <= last) return wheels_->CellAt(place);
  }
  return nullptr;
}

uint64_t DeadlineIndex::Scan(uint64_t cursor, FunctionRef<void(Entry*)> visit) const {
  if (size_ == 0 || cursor >= wheels_->used.size()) return 0;
  const auto [first, last] = wheels_->PlacesIn(wheels_->used[cursor]);
  for (uint32_t place = first; place <= last; ++place) visit(wheels_->CellAt(place));
  return (cursor + 1) % wheels_->used.size();
}

uint64_t DeadlineIndex::Compact(Compactor& compactor, uint64_t cursor) {
  if (size_ == 0 || cursor >= wheels_->used.size()) return 0;
  std::unique_ptr<Cells>& cells = wheels_->chunks[wheels_->used[cursor]].cells;
  cells.reset(compactor.MoveNewed(cells.release()));
  return (cursor + 1) % wheels_->used.size();
}

}  // namespace keybell
