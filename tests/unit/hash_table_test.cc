#include "types/hash_table.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/stripes.h"

namespace keybell {
namespace {

struct Item {
  std::string_view key() const { return name; }
  std::string name;
};

class HashTableTest : public testing::Test {
 protected:
  void Insert(const std::string& key) {
    const auto [place, added] = model_.try_emplace(key, std::make_unique<Item>(Item{key}));
    if (added) table_.Insert(HashBytes(key), place->second.get());
  }

  void Erase(const std::string& key) {
    const auto node = model_.extract(key);
    if (node) table_.Erase(HashBytes(key), node.mapped().get());
  }

  void Fill(int count, const std::string& prefix = "") {
    for (int i = 0; i < count; ++i) Insert(prefix + std::to_string(i));
  }

  void ExpectSameAsModel() {
    ASSERT_EQ(table_.size(), model_.size());
    size_t visited = 0;
    table_.ForEach([&](const Item* item) { visited += model_.at(item->name).get() == item; });
    EXPECT_EQ(visited, model_.size());
    for (const auto& [key, item] : model_) ASSERT_EQ(table_.Find(key), item.get());
  }

  std::map<std::string, std::unique_ptr<Item>> model_;
  HashTable<Item> table_;
  Random random_{1};
};

TEST_F(HashTableTest, AgreesWithAMapWhileItGrowsAndShrinks) {
  for (const int insert_percent : {90, 5, 70, 0}) {
    for (int step = 0; step < 12000; ++step) {
      const std::string key = std::to_string(random_.Below(3000));
      Item* found = table_.Find(key);
      ASSERT_EQ(found != nullptr, model_.contains(key));
      if (static_cast<int>(random_.Below(100)) >= insert_percent) {
        Erase(key);
      } else if (found == nullptr) {
        Insert(key);
      } else {
        model_[key] = std::make_unique<Item>(Item{key});
        table_.Replace(HashBytes(key), found, model_[key].get());
      }
      if (step % 1000 == 0) ExpectSameAsModel();
    }
  }
}

TEST_F(HashTableTest, AScanVisitsWhatStaysExactlyOnceThroughResizes) {
  Fill(300, "stays");
  std::multiset<std::string> seen;
  uint64_t cursor = 0;
  int calls = 0;
  do {
    cursor = table_.Scan(cursor, [&](const Item* item) {
      if (item->name.starts_with("stays")) seen.insert(item->name);
    });
    if (++calls % 100 == 1) Fill(3000);
    for (int i = 0; i < 3000 && calls % 100 == 90; ++i) Erase(std::to_string(i));
  } while (cursor != 0);
  EXPECT_GT(calls, 100);
  EXPECT_EQ(seen.size(), 300);
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), 300);
}

TEST_F(HashTableTest, SurvivesDeletionInScanOrderAndGivesItsMemoryBack) {
  Fill(20000);
  std::vector<std::string> order;
  table_.ForEach([&](const Item* item) { order.push_back(item->name); });
  // What is left crowds into the last buckets as the table shrinks.
  for (size_t i = 0; i < order.size() - 300; ++i) Erase(order[i]);
  ExpectSameAsModel();
  EXPECT_LT(table_.memory(), 300 * 64);
}

TEST_F(HashTableTest, SamplesFairlyInTheMiddleOfAResize) {
  Fill(268);
  ASSERT_TRUE(table_.resizing());
  constexpr int kEach = 400;
  std::map<const Item*, int> counts;
  for (size_t i = 0; i < kEach * model_.size(); ++i) ++counts[table_.Sample(random_)];
  ASSERT_EQ(counts.size(), model_.size());
  // Seven standard deviations.
  for (const auto& [item, count] : counts) EXPECT_NEAR(count, kEach, 140);
}

TEST(LargeHashTable, KeepsItsItemsWhileOldPagesGoAndReleasesEachOnce) {
  std::vector<std::unique_ptr<Item>> items(560'000);  // in the middle of a resize
  HashTable<Item> table;
  for (size_t i = 0; i < items.size(); ++i) {
    items[i] = std::make_unique<Item>(Item{std::to_string(i)});
    table.Insert(HashBytes(items[i]->name), items[i].get());
  }
  ASSERT_TRUE(table.resizing());
  for (const auto& item : items) ASSERT_EQ(table.Find(item->name), item.get());

  size_t released = 0;
  ReleaseInStripes(table, [&](const Item* item) {
    items[std::stoul(item->name)].reset();
    ++released;
  });
  EXPECT_EQ(released, items.size());
  EXPECT_TRUE(std::ranges::all_of(items, std::logical_not()));
}

TEST_F(HashTableTest, AnEmptyTableHasNothingAndTakesNoMemory) {
  EXPECT_EQ(table_.Find(""), nullptr);
  EXPECT_EQ(table_.Sample(random_), nullptr);
  EXPECT_EQ(table_.memory(), 0);
  ExpectSameAsModel();
}

}  // namespace
}  // namespace keybell
