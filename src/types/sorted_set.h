#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/function_ref.h"
#include "types/scored_member.h"
#include "types/value.h"

namespace keybell {

class LargeSortedSet;

// Members in the order of their scores. Every range is a run of ranks, which start at 0 and must
// exist. A name that is passed in must not be a view of this set; views last until it changes.
class SortedSet {
 public:
  static constexpr Type kType = Type::kSortedSet;

  struct Standing {
    size_t rank;
    double score;
  };

  SortedSet() = default;
  explicit SortedSet(Value value) : value_(value) {}
  const Value& value() const { return value_; }

  // From different members that are already in order.
  static OwnedValue Build(std::span<const ScoredMember> members);

  size_t size() const;
  std::optional<double> ScoreOf(std::string_view name) const;
  std::optional<Standing> StandingOf(std::string_view name) const;
  size_t CountBefore(ScoreCut cut) const;
  size_t CountBefore(NameCut cut) const;

  // See Object::Prefetch.
  bool Prefetch(std::string_view name, int step, uint64_t& memo) const {
    return value_.boxed() && value_.object().Prefetch(name, step, memo);
  }

  // Visits `count` members from the rank `first` up, or the same ones from the last down.
  void Walk(size_t first, size_t count, Direction direction, MemberVisitor visit) const;
  void ForEach(MemberVisitor visit) const { Walk(0, size(), Direction::kAscending, visit); }
  // Walks upward until `visit` returns false, and returns whether it never did.
  bool WalkWhile(size_t first, size_t count, FunctionRef<bool(const ScoredMember&)> visit) const;
  // See HashTable::Scan. A packed set takes one call.
  uint64_t Scan(uint64_t cursor, MemberVisitor visit) const;

  // `decide` gets the member's score, if it has one, and returns the new one, or none for no
  // change.
  using Decide = FunctionRef<std::optional<double>(std::optional<double>)>;
  void Update(std::string_view name, Decide decide);
  bool Erase(std::string_view name);
  void EraseRanks(size_t first, size_t count);

 private:
  LargeSortedSet& large() const;
  void Rescore(std::string_view name, Decide decide);
  void Unpack();

  Value value_;
};

}  // namespace keybell
