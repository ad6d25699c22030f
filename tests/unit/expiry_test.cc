#include <map>
#include <set>

#include "engine/engine.h"
#include "support/server_fixture.h"

namespace keybell {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Expiry : public ServerFixture {
 protected:
  int64_t now() const { return clock_.wall / kMicrosPerMilli; }
  size_t IndexMemory() { return engine().keyspace().db(0).store().deadlines().memory(); }

  std::vector<std::string> EventsAfter(int64_t millis) {
    TakeEvents();
    Advance(millis);
    return TakeEvents();
  }

  // Sleeps as the event loop would: only for as long as the jobs say.
  void SleepUntilWoken() {
    const Wake wake = engine().RunJobs();
    ASSERT_NE(wake.wall, kNever);
    clock_.wall = std::max(clock_.wall, wake.wall);
    RunJobs();
  }
};

TEST_F(Expiry, AKeyLivesThroughItsDeadlineAndThenExpiresOnce) {
  Run("SET k v PX 100");
  EXPECT_THAT(EventsAfter(100), IsEmpty());
  EXPECT_EQ(Run("GET k"), "v");
  EXPECT_THAT(EventsAfter(1), ElementsAre("expired k"));
  EXPECT_THAT(EventsOf("GET k"), IsEmpty());
}

TEST_F(Expiry, AccessExpiresAnOverdueKeyAndTheIndexDoesNotRepeatIt) {
  Run("SET k v PX 100");
  Skip(101);
  EXPECT_THAT(EventsOf("GET k"), ElementsAre("expired k"));
  EXPECT_THAT(EventsAfter(1000), IsEmpty());
}

TEST_F(Expiry, TheLoopIsWokenInTheMillisecondAfterAnyDeadline) {
  for (const int64_t millis : {1L, 511L, 512L, 131072L, 86400000L, 3000000000000L}) {
    const int64_t deadline = now() + millis;
    Run(fmt::format("SET k v PX {}", millis));
    for (int wakes = 0; Run("DBSIZE") == "1"; ++wakes) {
      ASSERT_LT(wakes, 10);
      SleepUntilWoken();
    }
    EXPECT_EQ(now(), deadline + 1);
  }
  EXPECT_EQ(engine().RunJobs().wall, kNever);
}

TEST_F(Expiry, KeysOfAllDatabasesExpireInDeadlineOrderAfterTheClockJumps) {
  Run("SET third v EX 3000");
  Run("SET first v EX 1");
  Run("SELECT 5");
  Run("SET second v EX 20");
  Run("SET fourth v EX 400000");
  Run("SET stays v EX 500001");
  TakeEvents();
  clock_.wall += 500000 * kMicrosPerSecond;
  RunJobs();
  EXPECT_THAT(TakeEvents(),
              ElementsAre("expired first", "expired second", "expired third", "expired fourth"));
}

TEST_F(Expiry, AClockThatStepsBackMakesNothingEarlyAndNothingNewLate) {
  Run("SET old v PX 100");
  Advance(50);
  clock_.wall -= 3600 * kMicrosPerSecond;
  Run("SET new v PX 10");
  EXPECT_THAT(EventsAfter(11), ElementsAre("expired new"));
  EXPECT_THAT(EventsAfter(3600 * 1000 + 39), IsEmpty());
  EXPECT_THAT(EventsAfter(1), ElementsAre("expired old"));
}

TEST_F(Expiry, DeadlinesFollowTheirKeysThroughASwapAndGoWithAFlush) {
  Run("SET swapped v PX 10");
  Run("SWAPDB 0 1");
  Run("SET flushed v PX 10");
  Run("FLUSHDB");
  EXPECT_THAT(EventsAfter(11), ElementsAre("expired swapped"));
}

TEST_F(Expiry, AgreesWithAModelUnderRandomWritesAndClockSteps) {
  Random random(1);
  std::map<std::string, int64_t> deadlines;
  const auto span = [&] { return 1 + static_cast<int64_t>(random.Below(1L << random.Below(28))); };
  for (int step = 0; step < 20000; ++step) {
    const std::string key = fmt::format("k{}", random.Below(2000));
    const std::string value(1 + random.Below(100), 'v');
    if (const uint64_t choice = random.Below(100); choice < 80) {
      // Rounding makes crowds of keys share a deadline.
      const int64_t deadline = (now() + span()) | (random.Below(2) * 0xffff);
      Run(fmt::format("SET {} {} PXAT {}", key, value, deadline));
      deadlines[key] = deadline;
    } else if (choice < 99) {
      Run(choice % 2 == 0 ? "DEL " + key : fmt::format("SET {} {}", key, value));
      deadlines.erase(key);
    } else {
      int64_t previous = 0;
      for (const std::string& event : EventsAfter(span() / (random.Below(4) == 0 ? -16 : 16))) {
        const auto expired = deadlines.extract(event.substr(std::size("expired")));
        ASSERT_TRUE(expired) << event;
        ASSERT_LT(expired.mapped(), now());
        ASSERT_GE(expired.mapped(), std::exchange(previous, expired.mapped()));
      }
      for (const auto& [name, deadline] : deadlines) ASSERT_GE(deadline, now()) << name;
      ASSERT_EQ(engine().keyspace().db(0).store().deadline_count(), deadlines.size());
    }
  }
}

TEST_F(Expiry, TheIndexDoesNotGrowWithResetsAndShrinksWithDeletes) {
  constexpr int kKeys = 5000;
  const auto set_all = [&](int seconds) {
    for (int i = 0; i < kKeys; ++i) Run(fmt::format("SET k{} v EX {}", i, seconds));
  };
  set_all(1000);
  const size_t memory = IndexMemory();
  for (const int seconds : {5000, 10, 90000, 5}) set_all(seconds);
  EXPECT_LT(IndexMemory(), memory * 5 / 4);
  for (int i = 0; i < kKeys; ++i) Run(fmt::format("DEL k{}", i));
  EXPECT_EQ(IndexMemory(), 0);
}

TEST_F(Expiry, LatenessIsMeasuredFromTheDeadline) {
  for (int i = 0; i < 9; ++i) Run(fmt::format("SET punctual{} v PX 10", i));
  Run("SET late v PX 20");
  Advance(11);
  Advance(59);
  const Histogram& lateness = engine().keyspace().stats().expiry_lateness_micros;
  EXPECT_NEAR(lateness.Quantile(0.5), 1000, 32);
  EXPECT_EQ(lateness.Quantile(0.99), 50000);
  EXPECT_EQ(lateness.max(), 50000);
}

}  // namespace
}  // namespace keybell
