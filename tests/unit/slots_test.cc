#include "keyspace/slots.h"

#include <algorithm>
#include <boost/crc.hpp>
#include <map>
#include <set>

#include "engine/blocking.h"
#include "engine/engine.h"
#include "keyspace/defragmenter.h"
#include "keyspace/evictor.h"
#include "support/storage_fixture.h"

namespace keybell {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Gt;
using testing::IsEmpty;
using testing::Lt;

SlotSet SlotsOf(std::initializer_list<std::string_view> keys) {
  SlotSet slots;
  for (const std::string_view key : keys) slots.set(SlotOf(key));
  return slots;
}

TEST(SlotOf, IsTheChecksumOfTheKeyOrOfItsFirstTag) {
  Random random(1);
  for (std::string key; key.size() < 300; key += static_cast<char>(random.Below(128) * 2)) {
    boost::crc_xmodem_t crc;
    crc.process_bytes(key.data(), key.size());
    ASSERT_EQ(SlotOf(key), crc.checksum() % kSlotCount) << key.size();
  }
  EXPECT_EQ(SlotOf("123456789"), 0x31c3);
  EXPECT_EQ(SlotOf("x{a}{b}"), SlotOf("a"));
  EXPECT_EQ(SlotOf("}{{a}}"), SlotOf("}{{a}"));
  EXPECT_NE(SlotOf("{}{a}"), SlotOf("a"));
}

class Slots : public ServerFixture {
 protected:
  Slots() { keyspace().DivideBySlot(); }

  Keyspace& keyspace() { return engine().keyspace(); }
  Database& db() { return keyspace().db(0); }
  KeyTable& table() { return db().store().table(); }
  int64_t now() const { return clock_.wall / kMicrosPerMilli; }

  void Fill(std::string_view prefix, int count, std::string_view options = "") {
    for (int i = 0; i < count; ++i) Run(fmt::format("SET {}{} v {}", prefix, i, options));
  }
  std::vector<std::string> EventsAfter(int64_t millis) {
    TakeEvents();
    Advance(millis);
    return TakeEvents();
  }
};

TEST_F(Slots, ThereIsOneDatabaseWhateverTheSettingSays) {
  Configure("databases", "8");
  EXPECT_EQ(keyspace().database_count(), 1);
}

TEST_F(Slots, AgreeWithAModelUnderWritesAndChangingDormancy) {
  Random random(1);
  std::map<std::string, int64_t> deadlines;
  SlotSet dormant;
  const auto is_awake = [&](const std::string& key) { return !dormant[SlotOf(key)]; };
  for (int step = 0; step < 12000; ++step) {
    const std::string key = fmt::format("{{{}}}{}", random.Below(20), random.Below(100));
    if (const uint64_t choice = random.Below(200); choice < 140) {
      const int64_t deadline = now() + 1 + static_cast<int64_t>(random.Below(1 << (choice % 20)));
      Run(fmt::format("SET {} {} PXAT {}", key, std::string(1 + choice % 70, 'v'), deadline));
      deadlines[key] = deadline;
    } else if (choice < 165) {
      Run(fmt::format("SET {} v", key));
      deadlines[key] = kNever;
    } else if (choice < 192) {
      ASSERT_EQ(Run("DEL " + key), std::to_string(deadlines.erase(key)));
    } else {
      for (int i = 0; i < 2; ++i) dormant.flip(SlotOf(std::to_string(random.Below(20))));
      keyspace().SetDormant(dormant ^ SlotsOf({key}));
      keyspace().SetDormant(dormant);
      int64_t previous = 0;
      for (const std::string& event : EventsAfter(static_cast<int64_t>(random.Below(500)))) {
        const auto expired = deadlines.extract(event.substr(std::size("expired")));
        ASSERT_TRUE(expired && is_awake(expired.key())) << event;
        ASSERT_LT(expired.mapped(), now());
        ASSERT_GE(expired.mapped(), std::exchange(previous, expired.mapped()));
      }
      std::multiset<std::string> awake;
      size_t timed = 0;
      for (const auto& [name, deadline] : deadlines) {
        if (!is_awake(name)) continue;
        ASSERT_GE(deadline, now()) << name;
        awake.insert(name);
        timed += deadline != kNever ? 1 : 0;
      }
      std::multiset<std::string> scanned;
      uint64_t cursor = 0;
      do {
        cursor = db().Scan(cursor, [&](const Entry& entry) { scanned.emplace(entry.key()); });
      } while (cursor != 0);
      ASSERT_EQ(scanned, awake);
      ASSERT_EQ(Run("DBSIZE"), std::to_string(awake.size()));
      ASSERT_EQ(db().size(), deadlines.size());
      ASSERT_EQ(db().store().awake_deadline_count(), timed);
      ASSERT_TRUE(awake.empty() || awake.contains(Run("RANDOMKEY")));
    }
  }
}

TEST_F(Slots, AScanMeetsEachLastingKeyOnceWhileSlotsFillAndEmpty) {
  Fill("lasting", 300);
  Fill("{a}lasting", 300);
  Random random(1);
  std::multiset<std::string> met;
  uint64_t cursor = 0;
  int step = 0;
  do {
    cursor = db().Scan(cursor, [&](const Entry& entry) {
      if (entry.key().find("lasting") != std::string_view::npos) met.emplace(entry.key());
    });
    for (int i = 0; i < 10; ++i) {
      const std::string key = fmt::format("{}{}", i % 5 != 0 ? "{a}" : "", random.Below(1000));
      Run(step / 100 % 2 == 0 ? "SET " + key + " v" : "DEL " + key);
    }
    ++step;
  } while (cursor != 0);
  EXPECT_EQ(met.size(), 600);
  EXPECT_EQ(std::set(met.begin(), met.end()).size(), 600);
}

TEST_F(Slots, AScanSpendsNoStepOnEmptySlots) {
  Run("MSET a 1 b 2 gone 3");
  Run("DEL gone");
  EXPECT_EQ(Run("SCAN 0"), "[0 [b a]]");
  EXPECT_EQ(Run("SCAN 18446744073709551615"), "[0 []]");
}

TEST_F(Slots, APatternWithATagScansOnlyItsSlot) {
  Fill("other", 1000);
  Fill("x{a}", 100);
  Run("MSET {b}k 1 {}k 2 {c}k 3");
  EXPECT_EQ(Run("SCAN 0 MATCH {b}*"), "[0 [{b}k]]");
  EXPECT_EQ(Run("SCAN 0 MATCH {empty}*"), "[0 []]");
  EXPECT_EQ(Run("SCAN 0 MATCH x{a}7 COUNT 200"), "[0 [x{a}7]]");
  EXPECT_EQ(std::ranges::count(Run("KEYS x{a}*"), 'x'), 100);
  EXPECT_EQ(Run("KEYS {}*"), "[{}k]");
  EXPECT_EQ(Run("KEYS {?}k"), "[{b}k {c}k]");
}

TEST_F(Slots, AKeyIsDrawnAsOftenInACrowdedSlotAsAlone) {
  Fill("{crowd}", 900);
  Fill("alone", 100);
  Random random(1);
  int alone = 0;
  for (int i = 0; i < 10000; ++i) alone += db().RandomEntry(random)->key()[0] == 'a' ? 1 : 0;
  EXPECT_THAT(alone, AllOf(Gt(850), Lt(1150)));
}

TEST_F(Slots, TheJobFinishesEachSlotsResize) {
  Fill("{a}", 8 * 16 + 1);
  Fill("{b}", 8 * 16 + 1);
  ASSERT_TRUE(table().For("a").resizing() && table().For("b").resizing());
  const size_t memory = table().memory();
  Advance(200);
  EXPECT_FALSE(table().For("a").resizing() || table().For("b").resizing());
  EXPECT_EQ(memory - table().memory(), 2 * 16 * sizeof(Bucket));
}

TEST_F(Slots, OnlyALookupFindsADormantKeyAndItStaysThoughOverdue) {
  Run("SET a v PX 10");
  Run("HSETEX {a}h PX 10 FIELDS 1 f v");
  Run("SET b v PX 20");
  keyspace().SetDormant(SlotsOf({"a"}));
  EXPECT_THAT(EventsAfter(21), ElementsAre("expired b"));
  EXPECT_EQ(engine().RunJobs().wall, kNever);
  EXPECT_EQ(Run("KEYS *") + Run("KEYS a") + Run("RANDOMKEY") + Run("DBSIZE"), "[][]nil0");
  EXPECT_EQ(Run("GET a") + Run("HGET {a}h f"), "vv");

  keyspace().SetDormant({});
  EXPECT_THAT(EventsAfter(0), ElementsAre("expired a", "hexpired {a}h f", "del {a}h"));
}

TEST_F(Slots, AJobThatWakesASlotKeepsTheLoopTurning) {
  Run("SET a v PX 10");
  keyspace().SetDormant(SlotsOf({"a"}));
  Advance(1000);
  engine().AddJob([this](const TimeSlice& /*slice*/) {
    keyspace().SetDormant({});
    return Wake{};
  });
  EXPECT_TRUE(engine().RunJobs().is_now());
}

TEST_F(Slots, AWokenSlotExpiresInSmallSteps) {
  Fill("{a}", 1000, "PX 10");
  keyspace().SetDormant(SlotsOf({"a"}));
  Advance(11);
  keyspace().SetDormant({});
  for (size_t left = 1000; left > 0; left = db().size()) {
    ASSERT_TRUE(keyspace().ExpireEarliest());
    ASSERT_LE(left - db().size(), 32);
  }
}

TEST_F(Slots, AFlushTakesDormantKeysAndLeavesTheSlotDormant) {
  Run("SET a old");
  keyspace().SetDormant(SlotsOf({"a"}));
  Run("FLUSHALL SYNC");
  EXPECT_EQ(Run("GET a"), "nil");
  Run("SET a new PX 10");
  EXPECT_THAT(EventsAfter(11), IsEmpty());
}

TEST_F(Slots, EvictionTakesAllAwakeKeysAndNoDormantOne) {
  using enum EvictionPolicy::Order;
  Fill("{a}", 5000, "EX 100");
  keyspace().SetDormant(SlotsOf({"a"}));
  for (const EvictionPolicy policy :
       {EvictionPolicy{kLastUse, false}, {kRandom, false}, {kFrequency, true}, {kDeadline, true}}) {
    Evictor evictor(keyspace(), engine().random());
    evictor.SetPolicy(policy, 5);
    Fill("{b}", 20, "EX 200");
    Fill("{c}", 20, "EX 200");
    ASSERT_TRUE(evictor.FreeSomething());
    // Some of these are among the candidates by now.
    keyspace().SetDormant(SlotsOf({"a", "c"}));
    const size_t dormant = db().size() - db().awake_size();
    while (evictor.FreeSomething()) continue;
    EXPECT_EQ(db().size(), dormant);
    keyspace().SetDormant(SlotsOf({"a"}));
  }
}

TEST_F(Slots, DefragmentationMovesTheKeysOfAllSlots) {
  Fill("{a}", 100, "PX 10");
  Fill("b", 100, "PX 20");
  keyspace().SetDormant(SlotsOf({"a"}));
  Advance(11);
  const Entry* dormant = db().Peek("{a}7");
  const Entry* awake = db().Peek("b7");
  Compactor compactor([](const void*) { return true; });
  EXPECT_TRUE(Defragmenter(keyspace()).Continue(compactor, TimeSlice(clock_, kSliceMicros)));
  EXPECT_NE(db().Peek("{a}7"), dormant);
  EXPECT_NE(db().Peek("b7"), awake);
  keyspace().SetDormant({});
  EXPECT_EQ(EventsAfter(10).size(), 200);
}

TEST_F(Slots, ABlockedCommandIsNotServedFromADormantSlot) {
  Session worker = Connect();
  worker.Run("BLPOP a 0");
  keyspace().SetDormant(SlotsOf({"a"}));
  Run("RPUSH a job");
  EXPECT_EQ(worker.Received(), "");
  keyspace().SetDormant({});
  engine().blocking().Readmit([](const Client&, const Command&, Args) { return Ok(); });
  RunJobs();
  EXPECT_EQ(worker.Received(), "[a job]");
}

using StoredSlots = StorageFixture;

TEST_F(StoredSlots, DormantKeysAreSavedAndLoadedThoughOverdue) {
  const auto start = [this] {
    Keyspace& keyspace = Replace({{"appendonly", "no"}}).engine().keyspace();
    keyspace.DivideBySlot();
    keyspace.SetDormant(SlotsOf({"a"}));
    ASSERT_EQ(server_->Start(), "");
  };
  start();
  Run("SET a v PX 10");
  for (int i = 0; i < 500; ++i) Run(fmt::format("SET k{} v", i));
  Advance(11);
  const Contents saved = server_->contents();
  ASSERT_EQ(saved.size(), 501);
  ASSERT_EQ(Run("SAVE"), "OK");
  start();
  EXPECT_EQ(server_->contents(), saved);
  EXPECT_EQ(Run("DBSIZE"), "500");
}

}  // namespace
}  // namespace keybell
