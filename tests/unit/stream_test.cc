#include "types/stream.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/memory.h"
#include "base/random.h"
#include "support/server_fixture.h"

namespace keybell {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Number {
  uint64_t key() const { return value; }
  uint64_t value = 0;
};

TEST(SortedRunsTest, BehavesLikeASet) {
  Random random(1);
  SortedRuns<Number> runs;
  std::set<uint64_t> model;
  for (int step = 0; step < 40'000; ++step) {
    const bool growing = step / 4000 % 2 == 0;
    uint64_t key = random.Below(5000);
    if (!model.empty() && random.Below(3) == 0)
      key = growing ? *model.rbegin() + 1 : *model.begin();
    const auto expected = model.lower_bound(key);
    const auto found = runs.Seek(key);
    ASSERT_EQ(static_cast<bool>(found), expected != model.end());
    ASSERT_TRUE(!found || found->value == *expected);
    if ((random.Below(10) > 0) == growing) {
      if (model.insert(key).second) runs.Insert({key});
    } else if (found) {
      runs.Erase(found);
      model.erase(expected);
    }
    ASSERT_EQ(runs.size(), model.size());
    if (step % 500 != 0) continue;
    std::vector<uint64_t> forwards;
    std::vector<uint64_t> backwards;
    for (auto at = runs.First(); at; at.Next()) forwards.push_back(at->value);
    for (auto at = runs.Last(); at; at.Previous()) backwards.push_back(at->value);
    ASSERT_EQ(forwards, std::vector(model.begin(), model.end()));
    ASSERT_EQ(backwards, std::vector(model.rbegin(), model.rend()));
  }
}

TEST(SortedRunsTest, CopiesChangeApart) {
  struct Copy {
    SortedRuns<Number> runs;
    std::set<uint64_t> model;
  };
  Random random(2);
  std::deque<Copy> copies(1);
  for (int step = 1; step <= 20'000; ++step) {
    auto& [runs, model] = copies[random.Below(copies.size())];
    const uint64_t key = random.Below(1000);
    if (model.insert(key).second) {
      runs.Insert({key});
    } else {
      runs.Erase(runs.Find(key));
      model.erase(key);
    }
    if (step % 100 != 0) continue;
    copies.push_back({runs, model});
    if (copies.size() > 3) copies.pop_front();
    for (const Copy& copy : copies) {
      std::vector<uint64_t> found;
      for (auto at = copy.runs.First(); at; at.Next()) found.push_back(at->value);
      ASSERT_EQ(found, std::vector(copy.model.begin(), copy.model.end()));
    }
  }
}

using Fields = std::vector<std::string>;
using Records = std::vector<std::pair<StreamId, Fields>>;

Records ContentsOf(const StreamRecords::Range& range) {
  Records records;
  range.ForEach([&records](const StreamRecord& record) {
    Fields& fields = records.emplace_back(record.id(), Fields()).second;
    record.ForEachField([&fields](std::string_view name, std::string_view value) {
      fields.emplace_back(name);
      fields.emplace_back(value);
    });
  });
  return records;
}

class StreamModel : public testing::Test {
 protected:
  StreamModel() { stream_.Start(); }

  size_t memory() const { return stream_.value().object().memory(); }

  Fields RandomFields() {
    const size_t longest = random_.Below(300) == 0 ? 100'000 : 40;
    Fields fields;
    for (size_t left = 1 + random_.Below(2); left > 0; --left) {
      fields.emplace_back(random_.Below(4), 'n');
      fields.push_back(std::to_string(random_.Next()) + std::string(random_.Below(longest), 'v'));
    }
    return fields;
  }
  static StreamId Append(StreamRecords& records, uint64_t time, const Fields& fields) {
    const StreamId id = records.NextId(time);
    records.Append(id, std::vector<std::string_view>(fields.begin(), fields.end()));
    return id;
  }
  StreamId RandomId() {
    const uint64_t first = stream_.records().first_id().time;
    return {first + random_.Below(stream_.records().last_id().time - first + 2), random_.Below(2)};
  }

  Random random_{2};
  OwnedValue owner_{Type::kStream};
  Stream stream_{owner_.value()};
};

TEST_F(StreamModel, RecordsBehaveLikeAMap) {
  StreamRecords& records = stream_.records();
  std::map<StreamId, Fields> model;
  for (int step = 0; step < 20'000; ++step) {
    const uint64_t roll = random_.Below(1000);
    if (roll < 600) {
      const Fields fields = RandomFields();
      model[Append(records, records.last_id().time + random_.Below(3), fields)] = fields;
    } else if (roll < 900) {
      const StreamId id = RandomId();
      ASSERT_EQ(records.Delete(id), model.erase(id) == 1);
    } else if (roll < 903) {
      const TrimRule rule{.min_id = RandomId(), .whole_blocks_only = roll == 900};
      const size_t excess = std::distance(model.begin(), model.lower_bound(rule.min_id));
      const size_t removed = records.Trim(rule);
      ASSERT_LE(excess - removed, rule.whole_blocks_only ? StreamBlock::kMaxRecords : 0);
      model.erase(model.begin(), std::next(model.begin(), removed));
    } else if (roll < 910 && model.size() > 1) {
      // Takes back the last ID, so that it is used again.
      records.Delete(model.extract(std::prev(model.end())).key());
      records.SetCounters(model.rbegin()->first, records.added(), {});
    } else {
      const auto [low, high] = std::minmax({RandomId(), RandomId()});
      const size_t limit = random_.Below(150);
      Records up;
      Records down;
      const auto first = model.lower_bound(low);
      const auto end = model.upper_bound(high);
      for (auto at = first; at != end && up.size() < limit;) up.emplace_back(*at++);
      for (auto at = end; at != first && down.size() < limit;) down.emplace_back(*--at);
      ASSERT_TRUE(ContentsOf(records.Ascending(low, high, limit)) == up);
      ASSERT_TRUE(ContentsOf(records.Descending(low, high, limit)) == down);
    }
    ASSERT_EQ(records.size(), model.size());
  }
  EXPECT_TRUE(ContentsOf(records.After({}, SIZE_MAX)) == Records(model.begin(), model.end()));
  records.Trim({.max_length = 0});
  EXPECT_EQ(records.memory(), 0);
}

TEST_F(StreamModel, ACloneAndItsOriginalChangeApart) {
  for (int i = 0; i < 250; ++i) Append(stream_.records(), i, {"name", "value"});
  Records original = ContentsOf(stream_.records().After({}, SIZE_MAX));
  Records copied = original;
  OwnedValue copy = OwnedValue::CopyOf(Type::kStream, stream_.value());
  Stream clone(copy.value());

  original.emplace_back(Append(stream_.records(), 300, {"name", "a"}), Fields{"name", "a"});
  copied.emplace_back(Append(clone.records(), 301, {"other", "b"}), Fields{"other", "b"});
  clone.records().Delete(copied[5].first);
  copied.erase(copied.begin() + 5);
  EXPECT_TRUE(ContentsOf(stream_.records().After({}, SIZE_MAX)) == original);
  EXPECT_TRUE(ContentsOf(clone.records().After({}, SIZE_MAX)) == copied);
}

TEST_F(StreamModel, MemoryFollowsTheContents) {
  const Fields fields = {"a long name for a field", "0123456789"};
  Append(stream_.records(), 1, fields);
  EXPECT_LT(memory(), 600);
  constexpr size_t kCount = 20'000;
  for (size_t i = 2; i <= kCount; ++i) Append(stream_.records(), i, fields);
  const size_t with_records = memory();
  EXPECT_GT(with_records, kCount * 10);
  EXPECT_LT(with_records, kCount * 20);

  const size_t allocated = UsedMemory();
  ConsumerGroup& group = stream_.AddGroup("g");
  const OwnerNumber owner = group.AddConsumer("c", 0).number();
  for (size_t i = 1; i <= kCount; ++i) group.pending().Put({{i, 0}, owner, 0, 1});
  const size_t for_pending = UsedMemory() - allocated;
  EXPECT_NEAR(memory() - with_records, for_pending, for_pending / 8.0);
  for (size_t i = 1; i <= kCount; ++i) {
    if (i % 50 != 0) group.pending().Erase({i, 0});
  }
  EXPECT_LT(UsedMemory() - allocated, for_pending / 5);
  EXPECT_LT(memory() - with_records, for_pending / 5);
  stream_.RemoveGroup("g");
  EXPECT_EQ(memory(), with_records);
}

TEST_F(StreamModel, PendingEntriesKeepAllThreeOrders) {
  // By age: whether it has an owner, the time, the step, then the ID and the owner's name.
  using Aged = std::tuple<bool, int64_t, int, uint64_t, std::string>;
  std::map<uint64_t, Aged> model;
  ConsumerGroup& group = stream_.AddGroup("g");
  const OwnerNumber owners[] = {OwnerNumber::kNobody, group.AddConsumer("a", 0).number(),
                                group.AddConsumer("b", 0).number()};
  for (int step = 0; step < 20'000; ++step) {
    const uint64_t time = step / 10 + random_.Below(1000);
    if (random_.Below(3) == 0) {
      ASSERT_EQ(group.pending().Erase({time, 0}), model.erase(time) == 1);
      continue;
    }
    PendingEntry entry{{time, 0}, owners[random_.Below(3)]};
    if (!entry.released()) entry.delivered_at = step / 100 + random_.Below(5);
    group.pending().Put(entry);
    model[time] = {!entry.released(), entry.delivered_at, step, time,
                   std::string(group.pending().OwnerName(entry))};
  }

  OwnedValue copy = OwnedValue::CopyOf(Type::kStream, stream_.value());
  for (const ConsumerGroup* checked : {&group, Stream(copy.value()).FindGroup("g")}) {
    std::vector<uint64_t> seen;
    const auto note = [&seen](const PendingEntry& entry) {
      seen.push_back(entry.id.time);
      return true;
    };
    for (const std::string name : {"everyone", "a", "b"}) {
      std::vector<uint64_t> expected;
      for (const auto& [time, aged] : model) {
        if (name == "everyone" || name == std::get<std::string>(aged)) expected.push_back(time);
      }
      checked->pending().ForEach(checked->FindConsumer(name), {}, note);
      EXPECT_EQ(std::exchange(seen, {}), expected);
    }
    std::map<Aged, uint64_t> by_age;
    for (const auto& [time, aged] : model) by_age[aged] = time;
    checked->pending().ForEachByAge(note);
    EXPECT_TRUE(std::ranges::equal(seen, by_age, {}, {}, [](const auto& at) { return at.second; }));
  }
}

TEST_F(StreamModel, ACopySharesPendingEntriesAndThenGoesItsOwnWay) {
  constexpr size_t kCount = 20'000;
  const size_t empty = UsedMemory();
  ConsumerGroup& group = stream_.AddGroup("g");
  const OwnerNumber owners[] = {group.AddConsumer("a", 0).number(),
                                group.AddConsumer("b", 0).number()};
  for (size_t i = 0; i < kCount; ++i) group.pending().Put({{i, 0}, owners[i % 2], 0, 1});
  const size_t filled = UsedMemory();
  OwnedValue copy = OwnedValue::CopyOf(Type::kStream, stream_.value());
  EXPECT_LT(UsedMemory() - filled, (filled - empty) / 10);

  EXPECT_EQ(group.RemoveConsumer("a"), kCount / 2);
  group.pending().Put({{1, 0}, group.AddConsumer("heir", 0).number(), 0, 1});
  EXPECT_EQ(group.pending().OwnerName(*group.pending().First()), "heir");
  EXPECT_EQ(group.FindConsumer("b")->owned().size(), kCount / 2 - 1);
  stream_.RemoveGroup("g");

  ConsumerGroup& copied = *Stream(copy.value()).FindGroup("g");
  for (size_t i = 0; i < kCount; ++i) {
    ASSERT_EQ(copied.pending().OwnerName(*copied.pending().Find({i, 0})), i % 2 == 0 ? "a" : "b");
  }
  EXPECT_EQ(copied.RemoveConsumer("b"), kCount / 2);
  EXPECT_EQ(copied.pending().size(), kCount / 2);
}

class Streams : public ServerFixture {
 protected:
  void SetUp() override { Run("XGROUP CREATE s g 0 MKSTREAM"); }
  void DeliverToAnn(const std::string& id) {
    Run("XADD s " + id + " f v");
    Run("XREADGROUP GROUP g ann STREAMS s >");
  }
};

TEST_F(Streams, IdsRiseWhileTheClockStepsBack) {
  EXPECT_EQ(Run("XADD s * f v"), "1800000000000-0");
  clock_.wall -= kMicrosPerSecond;
  EXPECT_EQ(Run("XADD s * f v"), "1800000000000-1");
  Advance(1001);
  EXPECT_EQ(Run("XADD s * f v"), "1800000000001-0");
}

TEST_F(Streams, AnEntryIsClaimedOnceItHasIdledLongEnough) {
  DeliverToAnn("1");
  Advance(99);
  EXPECT_EQ(Run("XPENDING s g - + 1"), "[[1-0 ann 99 1]]");
  EXPECT_EQ(Run("XCLAIM s g bob 100 1"), "[]");
  EXPECT_EQ(Run("XAUTOCLAIM s g bob 100 0"), "[0-0 [] []]");
  Advance(1);
  EXPECT_EQ(Run("XCLAIM s g bob 100 1 IDLE 30"), "[[1-0 [f v]]]");
  EXPECT_EQ(Run("XPENDING s g IDLE 30 - + 1"), "[[1-0 bob 30 2]]");
  clock_.wall -= kMicrosPerSecond;
  EXPECT_EQ(Run("XPENDING s g - + 1"), "[[1-0 bob 0 2]]");
}

TEST_F(Streams, AConsumerIsSeenWhenItAsksAndActiveWhenItGets) {
  DeliverToAnn("1");
  Advance(10);
  Run("XREADGROUP GROUP g ann STREAMS s >");
  Run("XREADGROUP GROUP g bob STREAMS s >");
  Advance(5);
  EXPECT_EQ(Run("XINFO CONSUMERS s g"),
            "[[name ann pending 1 idle 5 inactive 15] [name bob pending 0 idle 5 inactive -1]]");
}

TEST_F(Streams, ABlockedReadTimesOut) {
  Session reader = Connect();
  EXPECT_EQ(reader.Run("XREAD BLOCK 50 STREAMS s $"), "");
  Advance(49);
  EXPECT_THAT(reader.Collect(), IsEmpty());
  Advance(1);
  EXPECT_THAT(reader.Collect(), ElementsAre("nil"));
}

TEST_F(Streams, BlockedClaimsWakeInTurnAsAnEntryIdles) {
  DeliverToAnn("1");
  Session bob = Connect();
  Session cat = Connect();
  bob.Run("XREADGROUP GROUP g bob BLOCK 0 CLAIM 100 STREAMS s >");
  cat.Run("XREADGROUP GROUP g cat BLOCK 0 CLAIM 100 STREAMS s >");
  Advance(99);
  EXPECT_THAT(bob.Collect(), IsEmpty());
  Advance(1);
  EXPECT_THAT(bob.Collect(), ElementsAre("[[s [[1-0 [f v] 100 1]]]]"));
  EXPECT_THAT(cat.Collect(), IsEmpty());
  Advance(100);
  EXPECT_THAT(cat.Collect(), ElementsAre("[[s [[1-0 [f v] 100 2]]]]"));
}

TEST_F(Streams, ABlockedClaimFollowsEntriesThatComeAndGo) {
  Session ann = Connect();
  Session bob = Connect();
  ann.Run("XREADGROUP GROUP g ann BLOCK 0 STREAMS s >");
  bob.Run("XREADGROUP GROUP g bob BLOCK 1000 CLAIM 100 STREAMS s >");
  Run("XADD s 1 f v");
  Advance(100);
  EXPECT_THAT(bob.Collect(), ElementsAre("[[s [[1-0 [f v] 100 1]]]]"));

  bob.Run("XREADGROUP GROUP g bob BLOCK 1000 CLAIM 100 STREAMS s >");
  Run("XNACK s g FAIL IDS 1 1");
  RunJobs();
  EXPECT_THAT(bob.Collect(), ElementsAre(HasSubstr("1-0")));

  bob.Run("XREADGROUP GROUP g bob BLOCK 1000 CLAIM 100 STREAMS s >");
  Run("XACK s g 1");
  Advance(999);
  EXPECT_THAT(bob.Collect(), IsEmpty());
  Advance(1);
  EXPECT_THAT(bob.Collect(), ElementsAre("nil"));
}

TEST_F(Streams, AClaimThatLeavesIsNotServed) {
  DeliverToAnn("1");
  Session bob = Connect();
  bob.Run("XREADGROUP GROUP g bob BLOCK 0 CLAIM 100 STREAMS s >");
  bob.Close();
  Advance(100);
  EXPECT_EQ(Run("XPENDING s g - + 1"), "[[1-0 ann 100 1]]");
}

}  // namespace
}  // namespace keybell
