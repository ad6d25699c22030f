#include "types/list.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <string>

#include "base/random.h"

namespace keybell {
namespace {

using Model = std::deque<std::string>;

Model Read(const List& list, End from, size_t skipped, size_t count) {
  Model elements;
  if (count == 0) return elements;
  List::Reader reader = list.Read(from, skipped);
  while (elements.size() < count) elements.emplace_back(reader.Next());
  if (from == End::kBack) std::ranges::reverse(elements);
  return elements;
}

size_t MemoryOf(const List& list) {
  return list.value().boxed() ? list.value().object().memory() : list.value().packed().size();
}

// Does the same to a List and to a deque.
class Pair {
 public:
  Pair(uint64_t seed, size_t longest) : random_(seed), longest_(longest) {}

  bool boxed() const { return list_.value().boxed(); }

  void Step(bool growing) {
    const size_t roll = random_.Below(100);
    if (model_.empty() || roll < (growing ? 55 : 15)) return Push();
    if (roll < (growing ? 75 : 25)) return Insert();
    if (roll < (growing ? 88 : 40)) return Replace();
    if (roll < (growing ? 92 : 55)) return Remove(growing || roll > 42 ? 2 : SIZE_MAX);
    if (growing || roll < 98) return Pop(growing ? 1 : 6);
    Keep();
  }

  void CheckSample() {
    ASSERT_EQ(list_.size(), model_.size());
    ASSERT_EQ(IsVacant(Type::kList, list_.value()), model_.empty());
    if (model_.empty()) return;
    const size_t index = random_.Below(model_.size());
    ASSERT_EQ(list_.At(index), model_[index]);
    ASSERT_EQ(list_.Read(End::kBack, index).Next(), model_[model_.size() - 1 - index]);
    ASSERT_EQ(list_.Peek(End::kFront), model_.front());
    ASSERT_EQ(list_.Peek(End::kBack), model_.back());
  }

  void CheckAll() {
    ASSERT_EQ(Read(list_, End::kFront, 0, model_.size()), model_);
    ASSERT_EQ(Read(list_, End::kBack, 0, model_.size()), model_);
    OwnedValue copy = OwnedValue::CopyOf(Type::kList, list_.value());
    const List copied(copy.value());
    size_t bytes = 0;
    for (size_t i = 0; i < model_.size(); ++i) {
      ASSERT_EQ(copied.At(i), model_[i]);
      bytes += ListRun::SizeFor(model_[i]);
    }
    ASSERT_GE(MemoryOf(list_), bytes);
    ASSERT_LE(MemoryOf(list_), bytes * 3 / 2 + 10 * kKiB);
  }

 private:
  End AnyEnd() { return random_.Below(2) == 0 ? End::kFront : End::kBack; }
  // Half are from a pool so small that they repeat.
  std::string AnyElement() {
    const char letter = static_cast<char>(0x7e + random_.Below(4));
    if (random_.Below(2) == 0) return std::string(random_.Below(3), letter);
    return std::string(random_.Below(1 + (longest_ >> random_.Below(4))), letter);
  }

  void Push() {
    const End end = AnyEnd();
    list_.Push(end,
               *model_.insert(end == End::kFront ? model_.begin() : model_.end(), AnyElement()));
  }
  void Insert() {
    const size_t index = random_.Below(model_.size() + 1);
    list_.Insert(index, *model_.insert(model_.begin() + index, AnyElement()));
  }
  void Replace() {
    const size_t index = random_.Below(model_.size());
    list_.Replace(index, model_[index] = AnyElement());
  }
  void Remove(size_t limit) {
    const std::string element = model_[random_.Below(model_.size())];
    const End from = AnyEnd();
    size_t removed = 0;
    if (from == End::kBack) std::ranges::reverse(model_);
    std::erase_if(model_, [&](const std::string& other) {
      const bool goes = removed < limit && other == element;
      removed += goes ? 1 : 0;
      return goes;
    });
    if (from == End::kBack) std::ranges::reverse(model_);
    EXPECT_EQ(list_.Remove(element, from, limit), removed);
  }
  void Pop(size_t most) {
    const size_t count = 1 + random_.Below(std::min(most, model_.size()));
    const End end = AnyEnd();
    const auto first = end == End::kFront ? model_.begin() : model_.end() - count;
    model_.erase(first, first + count);
    list_.Pop(end, count);
  }
  void Keep() {
    const size_t first = random_.Below(model_.size() / 2 + 1);
    const size_t count = random_.Below(model_.size() - first + 1);
    model_ = Model(model_.begin() + first, model_.begin() + first + count);
    list_.Keep(first, count);
  }

  Random random_;
  size_t longest_;
  Model model_;
  OwnedValue owner_{Type::kList};
  List list_{owner_.value()};
};

TEST(List, MatchesADequeAsItGrowsAndShrinks) {
  for (const size_t longest : {2, 40, 300, 3000, 70'000}) {
    SCOPED_TRACE(longest);
    Pair pair(longest, longest);
    size_t changes_of_form = 0;
    for (const int steps : {40, 60, 500, 400, 2500, 700}) {
      const bool growing = steps == 40 || steps == 500 || steps == 2500;
      for (int step = 0; step < steps; ++step) {
        const bool boxed = pair.boxed();
        pair.Step(growing);
        changes_of_form += boxed != pair.boxed() ? 1 : 0;
        ASSERT_NO_FATAL_FAILURE(pair.CheckSample());
        if (step % 100 == 99) {
          ASSERT_NO_FATAL_FAILURE(pair.CheckAll());
        }
      }
    }
    EXPECT_GE(changes_of_form, 4);
  }
}

class LongList : public testing::Test {
 protected:
  static constexpr size_t kCount = 50'000;
  static constexpr size_t kElementRoom = 10;

  LongList() {
    for (size_t i = 0; i < kCount; ++i)
      list_.Push(End::kBack, i % 100 == 0 ? "the rare" : "frequent");
  }
  double Overhead() const { return 1.0 * MemoryOf(list_) / (list_.size() * kElementRoom); }

  OwnedValue owner_{Type::kList};
  List list_{owner_.value()};
};

TEST_F(LongList, HoldsLittleMoreThanItsElements) { EXPECT_LT(Overhead(), 1.05); }

TEST_F(LongList, JoinsTheBlocksThatARemovalLeavesSparse) {
  EXPECT_EQ(list_.Remove("frequent", End::kFront, SIZE_MAX), kCount - kCount / 100);
  // The block at an end keeps its room.
  EXPECT_LT(MemoryOf(list_), list_.size() * kElementRoom * 1.1 + 4 * kKiB);
}

TEST_F(LongList, StaysFullUnderInsertionsAtOnePlace) {
  for (size_t i = 0; i < kCount / 5; ++i) list_.Insert(kCount / 2, "inserted");
  EXPECT_LT(Overhead(), 1.1);
}

TEST_F(LongList, GivesMemoryBackWhenTrimmed) {
  list_.Keep(kCount / 2, kCount / 20);
  EXPECT_LT(Overhead(), 1.25);
  list_.Keep(1, 10);
  EXPECT_FALSE(list_.value().boxed());
}

TEST_F(LongList, MovesNoElementWhenItsEndsChange) {
  const std::string huge(kMiB, 'x');
  const char* first = list_.At(0).data();
  const char* middle = list_.At(kCount / 2).data();
  for (size_t i = 0; i < 1000; ++i) list_.Push(End::kFront, "frequent");
  list_.Push(End::kFront, huge);
  list_.Pop(End::kBack, 1000);
  EXPECT_EQ(list_.Peek(End::kFront), huge);
  EXPECT_EQ(static_cast<const void*>(list_.At(1001).data()), first);
  EXPECT_EQ(static_cast<const void*>(list_.At(1001 + kCount / 2).data()), middle);
}

}  // namespace
}  // namespace keybell
