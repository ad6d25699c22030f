#include <set>

#include "engine/arguments.h"
#include "engine/engine.h"
#include "support/server_fixture.h"

namespace keybell {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Strings = std::vector<std::string>;

class Collections : public ServerFixture {
 protected:
  // `pattern` once for each number, as words of a command.
  static std::string Numbered(int count, std::string_view pattern) {
    std::string words;
    for (int i = 0; i < count; ++i) words += fmt::format(fmt::runtime(pattern), i) + " ";
    return words;
  }

  size_t MemoryOf(std::string_view key) {
    const Entry& entry = *engine().keyspace().db(0).Peek(key);
    return entry.memory() + (entry.value().boxed() ? entry.value().object().memory() : 0);
  }

  // Each of the numbers below `size` must come up about as often as the others.
  void ExpectFair(int size, FunctionRef<std::string()> pick) {
    constexpr int kMean = 100;
    std::vector<int> seen(size);
    int total = 0;
    while (total < kMean * size) {
      std::string reply = pick();
      std::ranges::replace_if(reply, [](char c) { return c < '0' || c > '9'; }, ' ');
      const Strings numbers = *SplitWords(reply);
      ASSERT_THAT(numbers, testing::Not(IsEmpty()));
      for (const std::string& number : numbers) ++seen.at(*ParseInteger(number));
      total += static_cast<int>(numbers.size());
    }
    const double mean = static_cast<double>(total) / size;
    EXPECT_GT(std::ranges::min(seen), 0.4 * mean);
    EXPECT_LT(std::ranges::max(seen), 1.7 * mean);
  }
};

TEST_F(Collections, RandomPicksAreFair) {
  Run("SADD integers " + Numbered(40, "{}"));
  Run("SADD table " + Numbered(200, "m{}"));
  Run("HSET hash " + Numbered(40, "f{} v"));
  for (const std::string count : {"", "3", "-3", "30", "-30"}) {
    SCOPED_TRACE(count);
    ExpectFair(40, [&] { return Run("SRANDMEMBER integers " + count); });
    ExpectFair(200, [&] { return Run("SRANDMEMBER table " + count); });
    ExpectFair(40, [&] { return Run("HRANDFIELD hash " + count); });
  }
  ExpectFair(200, [&] {
    Run("COPY table scratch REPLACE");
    return Run("SPOP scratch 100");
  });
}

TEST_F(Collections, ASmallHashStaysSmallAndInOrder) {
  Run("HSET key:00000001 name 0123456789abcdef city 0123456789abcdef visits 1234");
  EXPECT_LE(MemoryOf("key:00000001"), 80);
  Run("HEXPIRE key:00000001 100 FIELDS 2 visits city");
  EXPECT_LE(MemoryOf("key:00000001"), 160);
  EXPECT_EQ(Run("HKEYS key:00000001"), "[name city visits]");
}

// A small hash, and one that a long value has made a table.
class FieldDeadlines : public Collections, public testing::WithParamInterface<bool> {
 protected:
  FieldDeadlines() {
    Run(fmt::format("HSET h a {} b 2 c 3", std::string(GetParam() ? 100 : 1, '1')));
  }

  Strings EventsAfter(int64_t millis) {
    TakeEvents();
    Advance(millis);
    return TakeEvents();
  }
  size_t Timers() { return engine().keyspace().db(0).store().deadlines().size(); }
};

INSTANTIATE_TEST_SUITE_P(InATable, FieldDeadlines, testing::Bool());

TEST_P(FieldDeadlines, AFieldLivesThroughItsDeadlineAndThenExpiresOnce) {
  Run("HPEXPIRE h 100000 FIELDS 1 a");
  Run("HPEXPIRE h 100 FIELDS 1 b");
  EXPECT_THAT(EventsAfter(100), IsEmpty());
  EXPECT_EQ(Run("HGET h b"), "2");
  EXPECT_THAT(EventsAfter(1), ElementsAre("hexpired h b"));
  EXPECT_THAT(EventsAfter(99899), IsEmpty());
  EXPECT_THAT(EventsAfter(1), ElementsAre("hexpired h a"));
  EXPECT_EQ(Run("HKEYS h"), "[c]");
  EXPECT_EQ(Timers(), 0);
  EXPECT_EQ(InfoField("expired_subkeys"), "2");
}

TEST_P(FieldDeadlines, AReadExpiresTheLastFieldAndTheIndexDoesNotRepeatIt) {
  Run("HDEL h a b");
  Run("HPEXPIRE h 100 FIELDS 1 c");
  Skip(101);
  EXPECT_THAT(EventsOf("HGET h c"), ElementsAre("hexpired h c", "del h"));
  EXPECT_THAT(EventsAfter(1000), IsEmpty());
  EXPECT_EQ(Timers(), 0);
}

TEST_P(FieldDeadlines, EventsComeInTheOrderOfTheDeadlinesHoweverTheyAreFound) {
  Run("HPEXPIRE h 200 FIELDS 1 a");
  Run("HPEXPIRE h 100 FIELDS 1 b");
  Run("HPEXPIRE h 300 FIELDS 1 c");
  Run("PEXPIRE h 300");
  Run("COPY h read");
  Skip(1000);
  EXPECT_THAT(EventsOf("EXISTS read"),
              ElementsAre("hexpired read b", "hexpired read a", "expired read"));
  EXPECT_THAT(EventsAfter(0), ElementsAre("hexpired h b", "hexpired h a", "expired h"));
}

TEST_P(FieldDeadlines, TheKeysDeadlineAndTheFieldsAreIndependent) {
  Run("PEXPIRE h 50");
  Run("HPEXPIRE h 100 FIELDS 1 a");
  Run("PERSIST h");
  EXPECT_THAT(EventsAfter(100), IsEmpty());
  Run("PEXPIRE h 500");
  EXPECT_THAT(EventsAfter(1), ElementsAre("hexpired h a"));
  EXPECT_EQ(Run("PTTL h"), "499");
  EXPECT_THAT(EventsAfter(500), ElementsAre("expired h"));
}

TEST_P(FieldDeadlines, TheyFollowTheHashToAnotherKey) {
  Run("HPEXPIRE h 100 FIELDS 1 a");
  Run("SET target v EX 1000");
  Run("COPY h copy");
  Run("COPY h moved");
  Run("MOVE moved 1");
  Run("RENAME h target");
  EXPECT_THAT(EventsAfter(100), IsEmpty());
  EXPECT_THAT(EventsAfter(1), testing::UnorderedElementsAre("hexpired copy a", "hexpired moved a",
                                                            "hexpired target a"));
}

TEST_P(FieldDeadlines, TheyGoWithWhatHeldThem) {
  Run("HPEXPIRE h 100 FIELDS 1 a");
  for (const std::string_view line :
       {"SET k v", "DEL k", "HDEL k a", "HSET k a 1", "HPERSIST k FIELDS 1 a", "SUNIONSTORE k s"}) {
    Run("SADD s m");
    Run("COPY h k REPLACE");
    EXPECT_EQ(Timers(), 2);
    Run(line);
    EXPECT_EQ(Timers(), 1) << line;
  }
  Run("COPY h k REPLACE");
  Run("SET k v PX 200");
  EXPECT_THAT(EventsAfter(200), ElementsAre("hexpired h a"));
  EXPECT_THAT(EventsAfter(1), ElementsAre("expired k"));
}

TEST_P(FieldDeadlines, TheLoopIsWokenForADeadlineThatWasMovedEitherWay) {
  Run("HPEXPIRE h 5000000 FIELDS 2 a b");
  Run("HPEXPIRE h 10 FIELDS 1 a");
  Run("HPEXPIRE h 70000 FIELDS 1 a");
  for (const auto& [expired_so_far, millis] : {std::pair("0", 70001), std::pair("1", 5000001)}) {
    for (int wakes = 0; InfoField("expired_subkeys") == expired_so_far; ++wakes) {
      ASSERT_LT(wakes, 10);
      clock_.wall = std::max(clock_.wall, engine().RunJobs().wall);
      RunJobs();
    }
    EXPECT_EQ(clock_.wall / kMicrosPerMilli, FakeClock::kStartMillis + millis);
  }
}

TEST_F(Collections, ManyFieldsThatAreDueAtOnceExpireInSlices) {
  constexpr size_t kFields = 100'000;
  for (size_t first = 0; first < kFields; first += 1000) {
    Run("HSETEX h PX 100 FIELDS 1000 " + Numbered(1000, std::to_string(first) + ":{} v"));
  }
  Run("HSET h stays v");
  TakeEvents();
  Skip(101);
  Keyspace& keyspace = engine().keyspace();
  Strings fields;
  for (int64_t next = 0; next != kNever;) {
    next = keyspace.Expire(TimeSlice(clock_, 0));
    const size_t before = fields.size();
    for (const std::string& event : TakeEvents()) {
      const Strings words = *SplitWords(event);
      fields.insert(fields.end(), words.begin() + 2, words.end());
    }
    ASSERT_LE(fields.size() - before, 128);
  }
  EXPECT_EQ(fields.size(), kFields);
  EXPECT_EQ(std::set(fields.begin(), fields.end()).size(), kFields);
  EXPECT_EQ(Run("HKEYS h"), "[stays]");
  EXPECT_LT(MemoryOf("h"), 1024);
}

}  // namespace
}  // namespace keybell
