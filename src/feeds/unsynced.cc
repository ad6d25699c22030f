#include "feeds/unsynced.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include "base/buffer_vector.h"
#include "base/hash.h"
#include "engine/key_positions.h"
#include "engine/output_holds.h"

namespace keybell {

struct Unsynced::Marks
    : boost::unordered_flat_map<uint64_t, uint64_t, boost::hash<uint64_t>, std::equal_to<>,
                                BufferAllocator<std::pair<const uint64_t, uint64_t>>> {};

namespace {

// Such as SCAN, or SORT with its patterns.
bool ReachesUnnamedKeys(const Command& command) {
  if (!command.Has(kReadOnly | kWrite)) return false;
  return !command.keys[0] || command.name.starts_with("sort");
}

}  // namespace

Unsynced::Unsynced(OutputHolds& holds) : holds_(holds), marks_(std::make_unique<Marks>()) {}

Unsynced::~Unsynced() = default;

void Unsynced::Add(uint64_t hash) {
  constexpr size_t kFewMarks = 1024;
  if (!holds_.selective()) return;
  if (marks_->size() >= tidy_at_) {
    Marks left;
    left.reserve(kFewMarks);
    for (const auto& marked : *marks_) {
      if (holds_.IsUnsynced(marked.second)) left.insert(marked);
    }
    marks_->swap(left);
    tidy_at_ = 2 * marks_->size() + kFewMarks;
  }
  (*marks_)[hash] = holds_.DemandSync();
}

void Unsynced::AddAll() { mark_of_all_ = holds_.DemandSync(); }

void Unsynced::HoldIfTouched(const Call& call) {
  if (!holds_.sync_demanded()) return;
  bool touched = ReachesUnnamedKeys(call.command);
  ForEachKey(call.command, call.args, [&](std::string_view key, int flags) {
    if (touched || (flags & kNotKey) != 0) return;
    const auto marked = marks_->find(HashBytes(key));
    touched =
        holds_.IsUnsynced(std::max(mark_of_all_, marked == marks_->end() ? 0 : marked->second));
  });
  if (touched) holds_.AwaitSync(call.client);
}

}  // namespace keybell
