#pragma once

#include <string_view>

#include "base/function_ref.h"

namespace keybell {

// A member of a sorted set. They are ordered by score, which is never NaN, and then by their bytes.
struct ScoredMember {
  bool operator==(const ScoredMember&) const = default;
  bool operator<(const ScoredMember& other) const {
    return score == other.score ? name < other.name : score < other.score;
  }

  std::string_view name;
  double score;
};

// By value, a member would be copied through the stack, and stall on the stores that just made it.
using MemberVisitor = FunctionRef<void(const ScoredMember&)>;

enum class Direction : bool { kAscending, kDescending };

// Divides a sorted set in two, just before or just after all members that have this score.
struct ScoreCut {
  bool Follows(double other) const { return after ? other <= score : other < score; }

  double score;
  bool after;
};

// The same by name, which means something only while all scores are equal.
struct NameCut {
  bool Follows(std::string_view other) const { return after ? other <= name : other < name; }

  std::string_view name;
  bool after;
};

}  // namespace keybell
