#include "types/large_sorted_set.h"

#include <functional>

#include "base/compactor.h"

namespace keybell {

RankedMember* LargeSortedSet::Admit(ScoredMember member, uint64_t hash) {
  RankedMember* made = RankedMember::Make(member);
  table_.Insert(hash, made);
  return made;
}

void LargeSortedSet::Rescore(RankedMember* member, double score) {
  tree_.Erase(member);
  member->set_score(score);
  tree_.Insert(member);
}

bool LargeSortedSet::Erase(std::string_view name) {
  const uint64_t hash = HashBytes(name);
  RankedMember* member = table_.Find(name, hash);
  if (member == nullptr) return false;
  tree_.Erase(member);
  table_.Erase(hash, member);
  return true;
}

void LargeSortedSet::EraseRanks(size_t first, size_t count) {
  tree_.EraseRanks(first, count, [this](RankedMember* member) {
    table_.Erase(HashBytes(member->key()), member);
  });
}

std::unique_ptr<Object> LargeSortedSet::Clone() const {
  auto copy = std::make_unique<LargeSortedSet>(tree_.size());
  tree_.Walk(0, tree_.size(), Direction::kAscending,
             [&copy](ScoredMember member) { copy->Append(member); });
  return copy;
}

bool LargeSortedSet::Prefetch(std::string_view name, int step, uint64_t& hash) const {
  constexpr int kTableSteps = 3;
  if (step < kTableSteps) {
    table_.Prefetch(name, step, hash);
    return true;
  }
  if (const RankedMember* member = table_.Find(name, hash)) tree_.Prefetch(member);
  return false;
}

// First the table's own blocks, then the members by rank.
bool LargeSortedSet::Compact(Compactor& compactor, CompactionCursor& cursor) {
  if (cursor.major == 0) {
    cursor.minor = table_.Compact(compactor, cursor.minor, std::identity());
    if (cursor.minor == 0) cursor.major = 1;
  } else if (cursor.minor < tree_.size()) {
    cursor.minor = tree_.Compact(compactor, cursor.minor,
                                 [this](const RankedMember* old, RankedMember* moved) {
                                   table_.Moved(HashBytes(moved->key()), old, moved);
                                 });
  }
  return cursor.major == 0 || cursor.minor < tree_.size();
}

}  // namespace keybell
