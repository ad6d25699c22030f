#include "commands/sorted_sets/combination.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <functional>
#include <utility>

#include "types/hash_table.h"

namespace keybell {
namespace {

// Infinity times zero, and the sum of opposite infinities, count as zero.
double OrZero(double score) { return std::isnan(score) ? 0 : score; }

Combination::Members Ordered(Combination::Members members) {
  if (!std::is_sorted(members.begin(), members.end())) std::sort(members.begin(), members.end());
  return members;
}

}  // namespace

size_t Operand::size() const {
  return std::visit([](const auto& set) { return set.size(); }, members);
}

std::optional<double> Operand::ScoreOf(std::string_view name) const {
  if (const auto* sorted = std::get_if<SortedSet>(&members)) return sorted->ScoreOf(name);
  return std::get<Set>(members).Contains(name) ? std::optional(1.0) : std::nullopt;
}

// Scores by name.
class Combination::Tally {
 public:
  explicit Tally(size_t expected_size) { table_.Reserve(expected_size); }

  // Returns the score that the name already has, or else adds the member under `keep(name)`.
  template <typename Keep>
  double* FindOrAdd(ScoredMember member, const Keep& keep) {
    const uint64_t hash = HashBytes(member.name);
    if (Item* item = table_.Find(member.name, hash)) return &item->score;
    member.name = keep(member.name);
    table_.Insert(hash, &items_.emplace_back(member));
    return nullptr;
  }
  bool Has(std::string_view name) const { return table_.Find(name) != nullptr; }
  Members members() const { return {items_.begin(), items_.end()}; }

 private:
  struct Item : ScoredMember {
    explicit Item(ScoredMember member) : ScoredMember(member) {}
    std::string_view key() const { return name; }
  };

  std::deque<Item> items_;
  HashTable<Item> table_;
};

inline std::string_view Combination::CopyOf(std::string_view name) {
  char* copy = static_cast<char*>(names_.allocate(name.size(), 1));
  return {copy, CopyTo(copy, name)};
}

void Combination::Walk(const Operand& operand, Visitor visit) {
  if (const auto* sorted = std::get_if<SortedSet>(&operand.members)) {
    sorted->WalkWhile(0, sorted->size(), visit);
    return;
  }
  std::get<Set>(operand.members).ForEachBatch([&](std::span<std::string_view> batch) {
    return std::ranges::all_of(batch,
                               [&](std::string_view name) { return visit({CopyOf(name), 1}); });
  });
}

void Combination::WalkBeside(const Operand& operand, const Operand& other, Visitor visit) {
  const Value& value =
      std::visit([](const auto& set) -> const Value& { return set.value(); }, other.members);
  if (!value.boxed() || &operand == &other) return Walk(operand, visit);
  constexpr size_t kBatch = 32;
  constexpr int kSteps = 2;  // the bucket, and the member
  std::array<ScoredMember, kBatch> batch;
  size_t count = 0;
  const auto visit_batch = [&] {
    const auto members = std::span(batch).first(std::exchange(count, 0));
    uint64_t memos[kBatch];
    for (int step = 0; step < kSteps; ++step) {
      for (size_t i = 0; i < members.size(); ++i)
        value.object().Prefetch(members[i].name, step, memos[i]);
    }
    return std::ranges::all_of(members, visit);
  };
  Walk(operand, [&](ScoredMember member) {
    batch[count++] = member;
    return count < kBatch || visit_batch();
  });
  visit_batch();
}

// This is also the order in which Redis adds scores, which shows in their rounding.
void Combination::PutSmallestFirst() { std::ranges::stable_sort(operands_, {}, &Operand::size); }

double Combination::Weighted(const Operand& operand, double score) const {
  return aggregate_ == Aggregate::kCount ? operand.weight : operand.weight * score;
}

double Combination::Merged(double total, double score) const {
  if (aggregate_ == Aggregate::kMin) return std::min(total, score);
  if (aggregate_ == Aggregate::kMax) return std::max(total, score);
  return OrZero(total + score);
}

// Only new names are copied, since one set can be an operand any number of times.
void Combination::AddTo(Tally& tally, std::span<const Operand> operands) {
  const auto copy = [this](std::string_view name) { return CopyOf(name); };
  for (const Operand& operand : operands) {
    const auto add = [&](ScoredMember member, const auto& keep) {
      member.score = OrZero(Weighted(operand, member.score));
      if (double* total = tally.FindOrAdd(member, keep)) *total = Merged(*total, member.score);
    };
    if (const auto* sorted = std::get_if<SortedSet>(&operand.members)) {
      sorted->ForEach([&](ScoredMember member) { add(member, std::identity()); });
    } else {
      std::get<Set>(operand.members).ForEachBatch([&](std::span<std::string_view> batch) {
        for (const std::string_view name : batch) add({name, 1}, copy);
        return true;
      });
    }
  }
}

void Combination::WalkCommon(Visitor visit) {
  PutSmallestFirst();
  WalkBeside(operands_[0], operands_[operands_.size() > 1 ? 1 : 0], [&](ScoredMember member) {
    double total = OrZero(Weighted(operands_[0], member.score));
    for (const Operand& other : std::span(operands_).subspan(1)) {
      const std::optional<double> score = other.ScoreOf(member.name);
      if (!score) return true;
      total = Merged(total, Weighted(other, *score));
    }
    return visit({member.name, total});
  });
}

Combination::Members Combination::Union() {
  PutSmallestFirst();
  Tally tally(operands_.back().size());
  AddTo(tally, operands_);
  return Ordered(tally.members());
}

Combination::Members Combination::Intersection() {
  Members common;
  WalkCommon([&common](ScoredMember member) {
    common.push_back(member);
    return true;
  });
  return Ordered(std::move(common));
}

size_t Combination::IntersectionSize(size_t limit) {
  size_t size = 0;
  WalkCommon([&](ScoredMember) { return ++size < limit; });
  return size;
}

Combination::Members Combination::Difference() {
  // Operands that are much smaller than the first are pooled, so that no input is asked more often
  // than its size warrants.
  const size_t small = operands_[0].size() / 2;
  const auto pooled =
      std::partition(operands_.begin() + 1, operands_.end(),
                     [small](const Operand& other) { return other.size() > small; });
  Tally pool(0);
  AddTo(pool, {pooled, operands_.end()});

  Members rest;
  WalkBeside(operands_[0], operands_[operands_.size() > 1 ? 1 : 0], [&](ScoredMember member) {
    const auto has_it = [&](const Operand& other) {
      return other.ScoreOf(member.name).has_value();
    };
    if (!pool.Has(member.name) && std::none_of(operands_.begin() + 1, pooled, has_it)) {
      rest.push_back(member);
    }
    return true;
  });
  return Ordered(std::move(rest));
}

}  // namespace keybell
