#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "engine/arguments.h"
#include "types/sorted_set.h"

namespace keybell {

// One ZADD, ZINCRBY or GEOADD: its options, and a count of what it has done.
struct Addition {
  // Skips NX, XX or CH, if that is next.
  bool AcceptOption(ArgReader& reader) {
    if (reader.Accept("nx")) return only_new = true;
    if (reader.Accept("xx")) return only_existing = true;
    if (reader.Accept("ch")) return count_updates = true;
    return false;
  }

  // Returns the member's score, or none if an option held it back. A NaN is returned, not stored.
  std::optional<double> Apply(SortedSet& set, ScoredMember member) {
    bool allowed = false;
    double score = member.score;
    set.Update(member.name, [&](std::optional<double> old) -> std::optional<double> {
      if (old && increment) score += *old;
      allowed = old ? MayReplace(*old, score) : !only_existing;
      if (!allowed || old == score || std::isnan(score)) return std::nullopt;
      ++(old ? updated : added);
      return score;
    });
    return allowed ? std::optional(score) : std::nullopt;
  }

  bool MayReplace(double old, double score) const {
    if (std::isnan(score)) return !only_new;  // so that it is reported
    return !only_new && (!only_greater || score > old) && (!only_less || score < old);
  }
  bool changed() const { return added + updated > 0; }
  int64_t count() const { return count_updates ? added + updated : added; }

  bool only_new = false;
  bool only_existing = false;
  bool only_greater = false;
  bool only_less = false;
  bool count_updates = false;
  bool increment = false;
  int64_t added = 0;
  int64_t updated = 0;
};

}  // namespace keybell
