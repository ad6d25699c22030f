#include "engine/engine.h"
#include "support/server_fixture.h"

namespace keybell {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using WritePath = ServerFixture;

TEST_F(WritePath, AWriteThatChangesNothingRaisesNothing) {
  EXPECT_THAT(EventsOf("DEL missing"), IsEmpty());
}

TEST_F(WritePath, OverwritingAnOverdueKeyExpiresItFirst) {
  EXPECT_THAT(EventsOf("SET k old PX 10"), ElementsAre("set k", "expire k"));
  Skip(11);
  EXPECT_THAT(EventsOf("SET k new"), ElementsAre("expired k", "set k"));
  EXPECT_EQ(Run("GET k"), "new");
}

TEST_F(WritePath, KeysAndValuesOfEverySizeSurviveEveryChangeOfShape) {
  Session session = Connect();
  for (const size_t key_size : {0, 1, 12, 65534, 65535, 70000}) {
    const std::string key(key_size, 'k');
    for (const size_t size : {0, 5000, 3, 1023, 1024, 1100, 300000, 40}) {
      const std::string value(size, static_cast<char>('a' + size % 26));
      session.RunWords({"SET", key, value, "EX", "100"});
      ASSERT_TRUE(session.RunWords({"GET", key}) == value);
      session.RunWords({"SET", key, value + "!"});
      ASSERT_TRUE(session.RunWords({"GET", key}) == value + "!");
    }
  }
  EXPECT_EQ(Run("DBSIZE"), "6");
}

struct Witness final : KeyspaceObserver {
  void BeforeChange(const Database& /*db*/, const Entry& entry) override {
    heard.push_back(fmt::format("was {}", entry.value().packed()));
  }
  void AfterChange(const Change& change) override {
    heard.push_back(fmt::format("{} {}", InfoOf(change.event).name, change.deadline));
  }

  std::vector<std::string> heard;
};

TEST_F(WritePath, AnObserverSeesTheOldValueAndTheDeadlineOfWhatItAskedFor) {
  Witness witness;
  engine().keyspace().observers().Listen(
      witness, {.events = {Event::kExpired, Event::kDel}, .before_change = true});
  Run("SET k one PXAT 1800000000010");
  Advance(11);
  Run("SET k two");
  Run("SET k three PXAT 5");
  EXPECT_THAT(witness.heard, ElementsAre("was one", "expired 1800000000010", "was two", "del 5"));
}

}  // namespace
}  // namespace keybell
