#include "commands/sorted_sets/member_range.h"

#include <cmath>
#include <cstdlib>
#include <string>

#include "engine/arguments.h"

namespace keybell {
namespace {

// Redis takes more as a bound than as a score: leading spaces, an overflow, and nothing for zero.
std::optional<double> ParseBound(std::string_view text) {
  if (const auto bound = ParseDouble(text)) return bound;
  const std::string terminated(text);
  char* end = nullptr;
  const double bound = std::strtod(terminated.c_str(), &end);
  if (*end != '\0' || std::isnan(bound)) return std::nullopt;
  return bound;
}

}  // namespace

Result<MemberRange::Cut> MemberRange::ToScoreCut(std::string_view text, bool is_high) {
  const bool excluded = text.starts_with('(');
  const auto bound = ParseBound(text.substr(excluded ? 1 : 0));
  if (!bound) return Error("ERR min or max is not a float");
  if (!excluded && std::isinf(*bound) && (*bound > 0) == is_high) {
    return is_high ? Extreme::kTop : Extreme::kBottom;
  }
  return ScoreCut{*bound, is_high != excluded};
}

Result<MemberRange::Cut> MemberRange::ToNameCut(std::string_view text, bool is_high) {
  if (text == "-") return Extreme::kBottom;
  if (text == "+") return Extreme::kTop;
  const bool excluded = text.starts_with('(');
  if (!excluded && !text.starts_with('[')) {
    return Error("ERR min or max not valid string range item");
  }
  return NameCut{text.substr(1), is_high != excluded};
}

Result<MemberRange> MemberRange::Parse(RangeBy by, std::string_view start, std::string_view stop,
                                       Direction direction) {
  if (by == RangeBy::kRank) {
    KB_TRY(const int64_t first, ToInteger(start));
    KB_TRY(const int64_t last, ToInteger(stop));
    return MemberRange(Ranks{first, last, direction});
  }
  if (direction == Direction::kDescending) std::swap(start, stop);
  const auto to_cut = by == RangeBy::kScore ? ToScoreCut : ToNameCut;
  KB_TRY(const Cut low, to_cut(start, false));
  KB_TRY(const Cut high, to_cut(stop, true));
  return MemberRange(Cuts{low, high});
}

size_t MemberRange::CountBefore(const SortedSet& set, const Cut& cut) {
  if (const auto* score = std::get_if<ScoreCut>(&cut)) return set.CountBefore(*score);
  if (const auto* name = std::get_if<NameCut>(&cut)) return set.CountBefore(*name);
  return std::get<Extreme>(cut) == Extreme::kTop ? set.size() : 0;
}

IndexRange MemberRange::RanksIn(const SortedSet& set) const {
  if (const auto* ranks = std::get_if<Ranks>(&ends_)) {
    IndexRange range = ClampRange(ranks->start, ranks->stop, set.size());
    if (ranks->direction == Direction::kDescending) {
      range.first = set.size() - range.first - range.count;
    }
    return range;
  }
  const Cuts& cuts = std::get<Cuts>(ends_);
  const size_t first = CountBefore(set, cuts.low);
  return {first, std::max(first, CountBefore(set, cuts.high)) - first};
}

}  // namespace keybell
