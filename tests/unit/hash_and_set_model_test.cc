#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <set>

#include "types/hash.h"
#include "types/set.h"

namespace keybell {
namespace {

using testing::ElementsAre;
using Strings = std::vector<std::string>;

std::vector<std::string_view> ViewsOf(const Strings& strings) {
  return {strings.begin(), strings.end()};
}

// Each round grows its collection for this many steps, and then shrinks it for as many.
constexpr int kSteps = 600;

class SetModel {
 public:
  explicit SetModel(uint64_t seed) : random_(seed), kind_(seed % 4) {}

  void Step(bool growing) {
    Strings members(1 + random_.Below(random_.Below(16) == 0 ? 40 : 4));
    for (std::string& member : members) member = AnyMember();
    size_t changes = 0;
    if (random_.Below(10) < (growing ? 8 : 1)) {
      for (const std::string& member : members) changes += model_.insert(member).second;
      ASSERT_EQ(set_.AddAll(ViewsOf(members)), changes);
    } else {
      for (const std::string& member : members) changes += model_.erase(member);
      ASSERT_EQ(set_.EraseAll(ViewsOf(members)), changes);
    }
    ASSERT_EQ(set_.size(), model_.size());
    const std::string member = AnyMember();
    ASSERT_EQ(set_.Contains(member), model_.contains(member));
    if (!model_.empty()) {
      ASSERT_TRUE(model_.contains(std::string(set_.Sample(random_))));
    }
  }

  void CheckACopy() {
    OwnedValue copy = OwnedValue::CopyOf(Type::kSet, set_.value());
    Strings listed;
    Set(copy.value()).ForEachBatch([&](std::span<std::string_view> batch) {
      listed.insert(listed.end(), batch.begin(), batch.end());
      return true;
    });
    if (set_.encoding() == "intset") {
      EXPECT_TRUE(std::ranges::is_sorted(listed, {}, ParseInteger));
    }
    std::ranges::sort(listed);
    ASSERT_EQ(listed, Strings(model_.begin(), model_.end()));
  }

  void CheckEmptying() {
    size_t bytes = 0;
    for (const std::string& member : model_) bytes += member.size();
    const bool boxed = set_.value().boxed();
    EXPECT_TRUE(!boxed || set_.value().object().memory() > bytes);
    for (const std::string& member : model_) ASSERT_TRUE(set_.Erase(member));
    EXPECT_TRUE(IsVacant(Type::kSet, set_.value()));
    EXPECT_TRUE(!boxed || set_.value().object().memory() < 512);
  }

  std::string_view encoding() const { return set_.encoding(); }

 private:
  // Integers that widen, the same with a few words, words, or words of which a few are long.
  std::string AnyMember() {
    const auto number = static_cast<int64_t>(random_.Below(900)) - 450;
    const bool rare = random_.Below(60) == 0;
    if (kind_ == 0 || (kind_ == 1 && !rare)) {
      return std::to_string(rare ? number * (int64_t{1} << random_.Below(54)) : number);
    }
    return std::string(kind_ == 3 && rare ? 200 : 1, 'm') + std::to_string(number);
  }

  Random random_;
  uint64_t kind_;
  OwnedValue value_{Type::kSet};
  Set set_{value_.value()};
  std::set<std::string> model_;
};

class HashModel {
 public:
  explicit HashModel(uint64_t seed) : random_(seed), timed_(seed % 2 != 0), long_(seed % 3 == 0) {}

  void Step(bool growing) {
    const std::string name = AnyName();
    const uint64_t roll = random_.Below(10);
    if (roll < (growing ? 7 : 2)) {
      PutSome();
    } else if (roll < 8) {
      ASSERT_EQ(hash_.Erase(name), model_.erase(name) == 1);
    } else if (roll == 8 && model_.contains(name)) {
      hash_.SetDeadline(name, model_[name].second = AnyDeadline());
    } else if (hash_.value().boxed()) {
      RemoveDue(growing ? 3 : 60);
    }
    ASSERT_EQ(hash_.size(), model_.size());
    ASSERT_EQ(hash_.Get(name).has_value(), model_.contains(name));
    if (!model_.empty()) {
      ASSERT_TRUE(model_.contains(std::string(hash_.Sample(random_).name)));
    }
  }

  void CheckACopy() {
    OwnedValue copy = OwnedValue::CopyOf(Type::kHash, hash_.value());
    Fields listed;
    for (const Field& field : Hash(copy.value()).Elements()) {
      ASSERT_TRUE(listed.try_emplace(std::string(field.name), field.value, field.deadline).second);
    }
    ASSERT_EQ(listed, model_);
    ASSERT_EQ(copy.value().boxed() ? copy.value().object().next_deadline() : kNever, Earliest());
  }

  void CheckEmptying() {
    size_t bytes = 0;
    for (const auto& [name, field] : model_) bytes += name.size() + field.first.size();
    const bool boxed = hash_.value().boxed();
    EXPECT_TRUE(!boxed || hash_.value().object().memory() > bytes);
    for (const auto& [name, field] : model_) ASSERT_TRUE(hash_.Erase(name));
    EXPECT_TRUE(IsVacant(Type::kHash, hash_.value()));
    EXPECT_TRUE(!boxed || hash_.value().object().memory() < 512);
  }

  std::string_view encoding() const {
    return hash_.value().boxed() ? hash_.value().object().encoding() : "listpack";
  }

 private:
  using Fields = std::map<std::string, std::pair<std::string, int64_t>>;

  std::string AnyName() { return std::to_string(random_.Below(900)); }
  int64_t AnyDeadline() {
    return timed_ && random_.Below(2) == 0 ? static_cast<int64_t>(random_.Below(100)) : kNever;
  }
  int64_t Earliest() const {
    int64_t earliest = kNever;
    for (const auto& [name, field] : model_) earliest = std::min(earliest, field.second);
    return earliest;
  }

  void PutSome() {
    const int64_t deadline = AnyDeadline();
    Strings pairs;
    size_t added = 0;
    for (size_t count = 1 + random_.Below(5); count > 0; --count) {
      const std::string name = AnyName();
      const size_t size = random_.Below(long_ && random_.Below(50) == 0 ? 300 : 65);
      const std::string value(size, static_cast<char>(random_.Next()));
      added += model_.insert_or_assign(name, std::pair(value, deadline)).second;
      pairs.insert(pairs.end(), {name, value});
    }
    ASSERT_EQ(hash_.PutAll(ViewsOf(pairs), deadline), added);
  }

  void RemoveDue(int64_t through) {
    constexpr size_t kLimit = 5;
    Object& object = hash_.value().object();
    const Strings removed = object.RemoveDue(through, kLimit, nullptr);
    ASSERT_LE(removed.size(), kLimit);
    for (const std::string& name : removed) {
      ASSERT_EQ(model_.at(name).second, Earliest());
      ASSERT_LE(Earliest(), through);
      model_.erase(name);
    }
    ASSERT_EQ(object.next_deadline(), Earliest());
    ASSERT_TRUE(removed.size() == kLimit || Earliest() > through);
  }

  Random random_;
  bool timed_;
  bool long_;
  OwnedValue value_{Type::kHash};
  Hash hash_{value_.value()};
  Fields model_;
};

// Returns the encodings that it met.
template <typename Model>
std::set<std::string_view> CompareWithModel() {
  std::set<std::string_view> encodings;
  for (uint64_t seed = 0; seed < 12 && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Model model(seed);
    for (int step = 0; step < 2 * kSteps && !testing::Test::HasFailure(); ++step) {
      model.Step(step < kSteps);
      if (step % 37 == 0) model.CheckACopy();
      encodings.insert(model.encoding());
    }
    model.CheckEmptying();
  }
  return encodings;
}

TEST(SetTest, AgreesWithAModelInEveryEncoding) {
  EXPECT_THAT(CompareWithModel<SetModel>(), ElementsAre("hashtable", "intset", "listpack"));
}

TEST(HashTest, AgreesWithAModelInEveryEncoding) {
  EXPECT_THAT(CompareWithModel<HashModel>(), ElementsAre("hashtable", "listpack", "listpackex"));
}

TEST(HashTest, KeepsDeadlinesOfAnySize) {
  for (const int64_t deadline : {(1L << 48) - 2, (1L << 48) - 1, kNever - 1}) {
    for (const int64_t first : {kNever, deadline}) {
      OwnedValue owned(Type::kHash);
      Hash hash(owned.value());
      hash.Put({"f", "v", first});
      hash.SetDeadline("f", deadline);
      EXPECT_EQ(hash.Find("f")->deadline, deadline);
    }
  }
}

TEST(HashTest, OutgrowsTheLargestPackedValueWithAndWithoutDeadlines) {
  const std::string value(kMaxPackedFieldSize, 'v');
  for (const size_t first_timed : {0, 500, 512}) {
    OwnedValue owned(Type::kHash);
    Hash hash(owned.value());
    for (size_t i = 0; i < kMaxPackedFields; ++i) {
      ASSERT_TRUE(hash.Put({fmt::format("{:064}", i), value, i >= first_timed ? 1 : kNever}));
    }
    for (size_t i = 0; i < kMaxPackedFields; ++i) {
      ASSERT_EQ(hash.Get(fmt::format("{:064}", i)), value);
    }
  }
}

}  // namespace
}  // namespace keybell
