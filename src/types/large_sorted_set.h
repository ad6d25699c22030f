#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "types/element_table.h"
#include "types/rank_tree.h"
#include "types/value.h"

namespace keybell {

// Owns a sorted set's members, and keeps them both in a hash table and in a tree.
class LargeSortedSet final : public Object {
 public:
  explicit LargeSortedSet(size_t expected_size) : table_(expected_size) {}

  const ElementTable<RankedMember>& table() const { return table_; }
  const RankTree& tree() const { return tree_; }

  // The name must be absent, and `hash` is its HashBytes.
  void Insert(ScoredMember member, uint64_t hash) { tree_.Insert(Admit(member, hash)); }
  // For a member that follows all others.
  void Append(ScoredMember member) { tree_.Append(Admit(member, HashBytes(member.name))); }
  void Rescore(RankedMember* member, double score);
  bool Erase(std::string_view name);
  void EraseRanks(size_t first, size_t count);

  std::unique_ptr<Object> Clone() const override;
  size_t memory() const override { return sizeof(*this) + table_.memory() + tree_.memory(); }
  std::string_view encoding() const override { return "skiplist"; }
  bool vacant() const override { return table_.empty(); }
  bool Prefetch(std::string_view name, int step, uint64_t& hash) const override;
  bool Compact(Compactor& compactor, CompactionCursor& cursor) override;
  bool relocatable() const override { return true; }

 private:
  RankedMember* Admit(ScoredMember member, uint64_t hash);

  ElementTable<RankedMember> table_;
  RankTree tree_;
};

}  // namespace keybell
