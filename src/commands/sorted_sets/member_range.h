#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

#include "base/result.h"
#include "commands/index_range.h"
#include "types/sorted_set.h"

namespace keybell {

enum class RangeBy : uint8_t { kRank, kScore, kName };

// The two ends that a command gives for a range, which in any sorted set select a run of ranks.
class MemberRange {
 public:
  // A descending range names its higher end first, and counts ranks from the top.
  static Result<MemberRange> Parse(RangeBy by, std::string_view start, std::string_view stop,
                                   Direction direction = Direction::kAscending);

  IndexRange RanksIn(const SortedSet& set) const;

 private:
  struct Ranks {
    int64_t start;
    int64_t stop;
    Direction direction;
  };
  enum class Extreme : uint8_t { kBottom, kTop };
  using Cut = std::variant<Extreme, ScoreCut, NameCut>;
  struct Cuts {
    Cut low;
    Cut high;
  };

  explicit MemberRange(const std::variant<Ranks, Cuts>& ends) : ends_(ends) {}

  static Result<Cut> ToScoreCut(std::string_view text, bool is_high);
  static Result<Cut> ToNameCut(std::string_view text, bool is_high);
  static size_t CountBefore(const SortedSet& set, const Cut& cut);

  std::variant<Ranks, Cuts> ends_;
};

}  // namespace keybell
