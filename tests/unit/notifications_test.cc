#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>

#include "base/glob.h"
#include "base/text.h"
#include "engine/engine.h"
#include "events/key_channels.h"
#include "events/notification_flags.h"
#include "support/server_fixture.h"

namespace keybell {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::IsEmpty;

class NotificationsTest : public ServerFixture {
 protected:
  void SetFlags(std::string_view letters) { Configure("notify-keyspace-events", letters); }

  Session Subscriber(std::string_view line) {
    Session session = Connect();
    session.Run(line);
    return session;
  }
};

TEST_F(NotificationsTest, AreOffByDefault) {
  Session subscriber = Subscriber("PSUBSCRIBE *");
  Run("SET k v");
  EXPECT_THAT(subscriber.Collect(), IsEmpty());
}

TEST_F(NotificationsTest, FollowTheSettingAndTheSubscriptionsInAnyOrder) {
  Session early = Subscriber("SUBSCRIBE __keyevent@0__:set");
  SetFlags("E$");
  Session late = Subscriber("SUBSCRIBE __keyevent@0__:set");
  Run("SET a v");
  EXPECT_THAT(early.Collect(), ElementsAre("[message __keyevent@0__:set a]"));
  early.Close();
  Run("SET b v");
  SetFlags("Eg");
  Run("SET c v");
  EXPECT_THAT(late.Collect(),
              ElementsAre("[message __keyevent@0__:set a]", "[message __keyevent@0__:set b]"));
}

TEST_F(NotificationsTest, AKeyLivesThroughItsDeadlinesMillisecond) {
  SetFlags("Ex");
  Session subscriber = Subscriber("SUBSCRIBE __keyevent@0__:expired");
  Run("SET k v PX 100");
  Advance(100);
  EXPECT_THAT(subscriber.Collect(), IsEmpty());
  Advance(1);
  EXPECT_THAT(subscriber.Collect(), ElementsAre("[message __keyevent@0__:expired k]"));
}

TEST_F(NotificationsTest, AnEventOfAClientsOwnReadFollowsTheReply) {
  SetFlags("Ex");
  Run("HELLO 3");
  Run("SUBSCRIBE __keyevent@0__:expired");
  Run("SET a 1");
  Run("SET b 2 PX 1");
  Skip(2);
  EXPECT_EQ(Run("MGET a b a"), "[1 nil 1] | >[message __keyevent@0__:expired b]");
}

TEST_F(NotificationsTest, AWarningSaysWhatToSet) {
  struct Case {
    std::string_view flags, line, advice;
  };
  for (const Case& each : std::initializer_list<Case>{
           {"", "SUBSCRIBE __keyevent@0__:expired", "'xE'"},
           {"KA", "PSUBSCRIBE __keyevent@*__:del", "'AKE'"},
           {"KEA", "SUBSCRIBE __keyevent@0__:new", "'AnKE'"},
           {"KS", "SUBSCRIBE __keyspace@0__:user", "'AKS'"},
           {"A", "PSUBSCRIBE __key*", "'AK'"},
           {"KE", "PSUBSCRIBE __subkeyevent@0__:*", "'hKET'"},
       }) {
    SetFlags(each.flags);
    Subscriber(each.line);
    EXPECT_THAT(log_.Take(), ElementsAre(EndsWith(std::string(each.advice)))) << each.line;
  }
}

TEST_F(NotificationsTest, TheWarningComesOnceForEachValueOfTheSetting) {
  Subscriber("SUBSCRIBE __keyspace@0__:a __keyspace@0__:b");
  SetFlags("");
  Subscriber("PSUBSCRIBE __key*");
  EXPECT_EQ(log_.Take().size(), 1);
}

TEST_F(NotificationsTest, SubscriptionsThatCanFireOrAreNotForKeysGetNoWarning) {
  Subscriber("PSUBSCRIBE * news.* __keys");
  SetFlags("Ex");
  Subscriber("PSUBSCRIBE __key* __keyevent@*__:expire? __keyevent@0__:*");
  EXPECT_THAT(log_.Take(), IsEmpty());
}

TEST(NotificationFlagsTest, AnyLettersReadBackWhole) {
  Random random(1);
  for (int round = 0; round < 1000; ++round) {
    std::string letters;
    for (const char letter : std::string_view("AKEg$lshztxemnocdaSTIV")) {
      if (random.Below(2) == 0) letters += letter;
    }
    const NotificationFlags flags = *NotificationFlags::Parse(letters);
    ASSERT_TRUE(*NotificationFlags::Parse(flags.ToString()) == flags) << letters;
  }
}

TEST(ReachTest, LeavesOutWhatCannotArrive) {
  EXPECT_THAT(ReachOfChannel("news"), IsEmpty());
  EXPECT_THAT(ReachOfPattern("news.*"), IsEmpty());
  for (const auto& reach :
       {ReachOfChannel("__keyevent@0__:expired"), ReachOfPattern("__keyevent@*__:expired")}) {
    ASSERT_EQ(reach.size(), 1);
    EXPECT_EQ(reach[0].family, kKeyevent);
    EXPECT_EQ(reach[0].event, Event::kExpired);
  }
}

// Some bytes of the channel become wildcards, so that the pattern still matches it.
std::string Blur(std::string_view channel, Random& random) {
  std::string pattern;
  for (size_t at = 0; at < channel.size(); ++at) {
    const uint64_t choice = random.Below(16);
    if (choice == 0) {
      pattern += '*';
      at += random.Below(12);
    } else if (choice < 4) {
      pattern += choice == 1 ? "?" : choice == 2 ? "[^#]" : fmt::format("\\{}", channel[at]);
    } else {
      pattern += channel[at];
    }
  }
  return pattern;
}

TEST(ReachTest, HoldsAllThatAPatternMatches) {
  Random random(1);
  for (int round = 0; round < 3000; ++round) {
    const auto family = static_cast<Family>(random.Below(kFamilies.size()));
    const Event event = random.Below(2) == 0 ? Event::kHset : Event::kHexpired;
    const std::string channel =
        fmt::format("{}{}__:{}", kFamilies[family].prefix, random.Below(16),
                    kFamilies[family].ends_with_event ? InfoOf(event).name : "key");
    const std::string pattern = Blur(channel, random);
    ASSERT_TRUE(Glob::Compile(pattern)->Matches(channel)) << pattern;
    ASSERT_TRUE(std::ranges::any_of(ReachOfPattern(pattern), [&](Announcement each) {
      return each.family == family && each.event == event;
    })) << pattern;
  }
}

std::string CausesOf(Event event, const CommandTable& table) {
  static const std::map<Event, std::string> kOtherCauses = {
      {Event::kExpired, "a key's deadline passes"},
      {Event::kHexpired, "the deadlines of hash fields pass"},
      {Event::kEvicted, "a key is removed to stay within `maxmemory`"},
      {Event::kKeymiss, "a read finds no such key"},
      {Event::kNew, "a write creates a key"},
      {Event::kOverwritten, "a write replaces a key's whole value"},
      {Event::kTypeChanged, "a write replaces a value with one of another type"},
  };
  if (kOtherCauses.contains(event)) return kOtherCauses.at(event);

  std::set<std::string> names;
  for (const auto& command : table.all()) {
    if (command->events.Has(event)) names.insert(ToUpper(command->name));
  }
  std::string causes;
  for (std::string name : names) {
    std::ranges::replace(name, '|', ' ');
    causes += fmt::format("{}`{}`", causes.empty() ? "" : ", ", name);
  }
  return causes;
}

TEST_F(NotificationsTest, TheManualListsEveryEvent) {
  constexpr std::string_view kHeading = "| event | class | raised by |\n";
  std::string table = fmt::format("{}| --- | --- | --- |\n", kHeading);
  for (size_t index = 0; index < kEventCount; ++index) {
    const auto [name, letter] = kEventTable[index];
    const std::string causes = CausesOf(static_cast<Event>(index), engine().commands());
    if (name.empty() || causes.empty()) continue;
    table += fmt::format("| `{}` | `{}` | {} |\n", name, letter, causes);
  }

  constexpr const char* kPath = KEYBELL_DOCS "/notifications.md";
  std::string page;
  std::getline(std::ifstream(kPath), page, '\0');
  const size_t start = page.find(kHeading);
  ASSERT_NE(start, std::string::npos) << kPath;
  const size_t size = page.find("\n\n", start) + 1 - start;
  if (std::getenv("UPDATE_DOCS") != nullptr) {
    ASSERT_TRUE(std::ofstream(kPath) << page.replace(start, size, table) << std::flush);
  } else {
    EXPECT_EQ(page.substr(start, size), table) << "UPDATE_DOCS=1 ./dev test brings it up to date";
  }
}

}  // namespace
}  // namespace keybell
