#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "base/function_ref.h"
#include "types/set.h"
#include "types/sorted_set.h"

namespace keybell {

// An input of ZUNION and its kin. In a plain set every score is 1.
struct Operand {
  size_t size() const;
  std::optional<double> ScoreOf(std::string_view name) const;

  std::variant<SortedSet, Set> members;
  double weight = 1;
};

enum class Aggregate : uint8_t { kSum, kMin, kMax, kCount };

// Combines operands, of which there must be one at least. Results are in order, and their names
// last while this object does and no operand changes.
class Combination {
 public:
  using Members = std::vector<ScoredMember>;

  Combination(std::vector<Operand> operands, Aggregate aggregate)
      : operands_(std::move(operands)), aggregate_(aggregate) {}

  Members Union();
  Members Intersection();
  // What only the first operand has.
  Members Difference();
  size_t IntersectionSize(size_t limit);

 private:
  class Tally;
  using Visitor = FunctionRef<bool(const ScoredMember&)>;

  // These three stop when `visit` returns false.
  void Walk(const Operand& operand, Visitor visit);
  // For a `visit` that looks each member up in `other`, whose cache misses this overlaps.
  void WalkBeside(const Operand& operand, const Operand& other, Visitor visit);
  void WalkCommon(Visitor visit);

  std::string_view CopyOf(std::string_view name);
  void PutSmallestFirst();
  void AddTo(Tally& tally, std::span<const Operand> operands);
  double Weighted(const Operand& operand, double score) const;
  double Merged(double total, double score) const;

  std::vector<Operand> operands_;
  Aggregate aggregate_;
  // Copies of the members of plain sets, whose views do not last.
  std::pmr::monotonic_buffer_resource names_;
};

}  // namespace keybell
