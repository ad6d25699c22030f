#include "types/sorted_set.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "base/numbers.h"
#include "base/random.h"
#include "types/geo_area.h"

namespace keybell {
namespace {

using Members = std::vector<ScoredMember>;

Members Walked(const SortedSet& set, size_t first, size_t count, Direction direction) {
  Members members;
  set.Walk(first, count, direction, [&](ScoredMember member) { members.push_back(member); });
  return members;
}

void Put(SortedSet& set, std::string_view name, double score) {
  set.Update(name, [score](std::optional<double>) { return score; });
}

// A sorted set beside a map and a sorted vector that get the same edits.
class SortedSetModel : public testing::Test {
 protected:
  void Assign(const std::string& name, double score) {
    set_.Update(name, [&](std::optional<double> old) {
      EXPECT_EQ(old, ScoreOf(name));
      return score;
    });
    Forget(name);
    const ScoredMember member{scores_.emplace(name, score).first->first, score};
    order_.insert(order_.begin() + RankOf(member), member);
  }
  void Erase(const std::string& name) { EXPECT_EQ(set_.Erase(name), Forget(name)); }
  void EraseRanks(size_t first, size_t count) {
    set_.EraseRanks(first, count);
    for (size_t i = 0; i < count; ++i) scores_.erase(std::string(order_[first + i].name));
    order_.erase(order_.begin() + first, order_.begin() + first + count);
  }

  void CheckLookups(const std::string& name, double score) {
    ASSERT_EQ(set_.size(), order_.size());
    ASSERT_EQ(set_.ScoreOf(name), ScoreOf(name));
    const auto standing = set_.StandingOf(name);
    ASSERT_EQ(standing.has_value(), scores_.contains(name));
    if (standing) {
      ASSERT_EQ(order_.at(standing->rank), (ScoredMember{name, standing->score}));
    }
    const auto [low, high] = std::ranges::equal_range(order_, score, {}, &ScoredMember::score);
    ASSERT_EQ(set_.CountBefore(ScoreCut{score, false}), low - order_.begin());
    ASSERT_EQ(set_.CountBefore(ScoreCut{score, true}), high - order_.begin());
  }

  void CheckContents() {
    ASSERT_EQ(Walked(set_, 0, set_.size(), Direction::kAscending), order_);
    ASSERT_EQ(IsVacant(Type::kSortedSet, set_.value()), order_.empty());
    const auto [first, count] = SomeRanks(300);
    Members part(order_.begin() + first, order_.begin() + first + count);
    ASSERT_EQ(Walked(set_, first, count, Direction::kAscending), part);
    std::ranges::reverse(part);
    ASSERT_EQ(Walked(set_, first, count, Direction::kDescending), part);

    Members scanned;
    uint64_t cursor = 0;
    do {
      cursor = set_.Scan(cursor, [&](ScoredMember member) { scanned.push_back(member); });
    } while (cursor != 0);
    std::sort(scanned.begin(), scanned.end());
    ASSERT_EQ(scanned, order_);

    OwnedValue copies[] = {OwnedValue::CopyOf(Type::kSortedSet, set_.value()),
                           SortedSet::Build(order_)};
    for (OwnedValue& copy : copies) {
      ASSERT_EQ(Walked(SortedSet(copy.value()), 0, order_.size(), Direction::kAscending), order_);
    }
  }

  // Grows the set towards `names` members and empties it again.
  void Churn(size_t names, size_t different_scores) {
    const size_t steps = 4 * names;
    for (size_t step = 0; step < steps || !order_.empty(); ++step) {
      const std::string name = SomeName(names);
      const double score = SomeScore(different_scores);
      const size_t dice = random_.Below(1000);
      if (dice < (step < steps ? 850 : 200)) {
        Assign(name, score);
      } else if (dice < (step < steps ? 999 : 900)) {
        Erase(name);
      } else {
        const auto [first, count] = SomeRanks(std::min<size_t>(names / 10, 200));
        EraseRanks(random_.Below(3) == 0 ? 0 : first, count);
      }
      ASSERT_NO_FATAL_FAILURE(CheckLookups(SomeName(names), SomeScore(different_scores)));
      if (step % (names / 4) == 0) {
        ASSERT_NO_FATAL_FAILURE(CheckContents());
      }
    }
    CheckContents();
  }

  double BytesPerMember() const {
    return static_cast<double>(set_.value().object().memory()) / set_.size();
  }

  Random random_{1};
  OwnedValue owner_{Type::kSortedSet};
  SortedSet set_{owner_.value()};
  std::map<std::string, double> scores_;
  Members order_;

 private:
  std::optional<double> ScoreOf(const std::string& name) const {
    const auto found = scores_.find(name);
    return found == scores_.end() ? std::nullopt : std::optional(found->second);
  }
  size_t RankOf(ScoredMember member) const {
    return std::lower_bound(order_.begin(), order_.end(), member) - order_.begin();
  }
  bool Forget(const std::string& name) {
    if (const auto score = ScoreOf(name)) order_.erase(order_.begin() + RankOf({name, *score}));
    return scores_.erase(name) > 0;
  }

  std::string SomeName(size_t names) {
    const size_t number = random_.Below(names);
    return number == 0 ? "" : std::string(number % 7 * 9, '\xf0') + std::to_string(number);
  }
  double SomeScore(size_t different) {
    const size_t number = random_.Below(different);
    if (number == 1 || number == 2) return number == 1 ? INFINITY : -INFINITY;
    return number % 2 == 0 ? number : number / -3.0;
  }
  std::pair<size_t, size_t> SomeRanks(size_t most) {
    const size_t count = random_.Below(std::min(most, order_.size()) + 1);
    return {random_.Below(order_.size() - count + 1), count};
  }
};

TEST_F(SortedSetModel, AgreesWhilePacked) {
  for (int round = 0; round < 10; ++round) Churn(100, 20);
}

TEST_F(SortedSetModel, AgreesAcrossTheChangeOfEncoding) {
  for (int round = 0; round < 5; ++round) Churn(300, 1000);
}

TEST_F(SortedSetModel, AgreesInADeepTree) { Churn(10'000, 1'000'000); }

TEST_F(SortedSetModel, AgreesWithManyTies) { Churn(5'000, 5); }

TEST_F(SortedSetModel, AgreesWhereScoresAreFarFromEvenlySpread) {
  const auto some_score = [this] {
    // Clusters of all widths, from the smallest numbers to those whose differences overflow.
    const double size = std::ldexp(1 + std::pow(random_.Fraction(), 20),
                                   1023 - 123 * static_cast<int>(random_.Below(18)));
    return random_.Below(2) == 0 ? size : -size;
  };
  for (int i = 0; i < 8000; ++i) {
    const std::string name = std::to_string(random_.Below(4000));
    Assign(name, some_score());
    ASSERT_NO_FATAL_FAILURE(CheckLookups(name, some_score()));
  }
  CheckContents();
}

TEST_F(SortedSetModel, CutsByNameAmongEqualScores) {
  for (int i = 0; i < 4000; ++i) {
    Assign(std::to_string(random_.Below(5000)), 0);
    const std::string name = std::to_string(random_.Below(5000));
    const auto [low, high] = std::ranges::equal_range(order_, name, {}, &ScoredMember::name);
    ASSERT_EQ(set_.CountBefore(NameCut{name, false}), low - order_.begin());
    ASSERT_EQ(set_.CountBefore(NameCut{name, true}), high - order_.begin());
  }
}

TEST_F(SortedSetModel, ALongNameOrThe129thMemberUnpacksIt) {
  for (int i = 0; i < 128; ++i) Assign(std::string(61, 'x') + std::to_string(i), i / 7.0);
  EXPECT_FALSE(set_.value().boxed());
  Assign("one more", 3);
  EXPECT_TRUE(set_.value().boxed());
  CheckContents();

  EraseRanks(0, 129);
  Assign(std::string(65, 'x'), 1);
  EXPECT_TRUE(set_.value().boxed());
  CheckContents();
}

TEST_F(SortedSetModel, MemoryFollowsTheMembersOfAQueue) {
  constexpr int kLength = 16'000;
  for (int i = 0; i < 2 * kLength; ++i) {
    Put(set_, "job:" + std::to_string(10'000'000 + i), i);
    if (i >= kLength) set_.EraseRanks(0, 1);
  }
  // Without the allocator's rounding, a member takes 21 bytes, its bucket 8 and its leaf 6.
  EXPECT_GT(BytesPerMember(), 35);
  EXPECT_LT(BytesPerMember(), 48);

  while (set_.size() > kLength / 20) set_.EraseRanks(random_.Below(set_.size()), 1);
  // The hash table is still shrinking. Leaves that never merged would alone take 125.
  EXPECT_LT(BytesPerMember(), 120);
}

TEST(Scores, ReadBackAsTheyWereWritten) {
  Random random(1);
  for (int i = 0; i < 50'000; ++i) {
    const double decimal = random.Below(uint64_t{1} << random.Below(60)) / std::pow(10, i % 12);
    for (const double score : {decimal, -1e6 * decimal, std::bit_cast<double>(random.Next())}) {
      if (std::isnan(score)) continue;
      ASSERT_EQ(ParseDouble(NumberText(score)), score) << NumberText(score).view();
    }
  }
}

// Most points crowd towards, or lie on, the antimeridian and the limits of latitude.
GeoPoint SomePoint(Random& random) {
  const auto degrees = [&random](double limit) {
    const double inset =
        random.Below(8) == 0 ? 0 : std::pow(random.Fraction(), 1 + random.Below(9));
    return limit * (1 - inset) * (random.Below(2) == 0 ? 1 : -1);
  };
  return {degrees(GeoPoint::kMaxLongitude), degrees(GeoPoint::kMaxLatitude)};
}

TEST(GeoArea, FindsWhatTestingEveryMemberFinds) {
  Random random(1);
  OwnedValue owner(Type::kSortedSet);
  SortedSet set(owner.value());
  for (int i = 0; i < 1500; ++i) Put(set, std::to_string(i), SomePoint(random).score());

  size_t total = 0;
  const auto some_size = [&random] { return std::pow(10, 8 * std::sqrt(random.Fraction())); };
  for (int i = 0; i < 1000; ++i) {
    const GeoPoint center = SomePoint(random);
    const double size = some_size();
    const GeoArea area =
        i % 2 == 0 ? GeoArea::Circle(center, size) : GeoArea::Box(center, size, some_size());
    Members expected;
    set.ForEach([&](ScoredMember member) {
      if (area.DistanceIfInside(GeoPoint::FromScore(member.score))) expected.push_back(member);
    });
    Members found;
    area.Search(set, [&found](ScoredMember member, double) {
      found.push_back(member);
      return true;
    });
    ASSERT_EQ(found, expected) << "search " << i;
    total += found.size();
  }
  EXPECT_GT(total, 50'000);
}

}  // namespace
}  // namespace keybell
