#include <set>

#include "base/glob.h"
#include "base/memory.h"
#include "engine/engine.h"
#include "support/server_fixture.h"

namespace keybell {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class PubSubTest : public ServerFixture {
 protected:
  std::string Transaction(std::initializer_list<std::string_view> lines) {
    Run("MULTI");
    for (const std::string_view line : lines) Run(line);
    return Run("EXEC");
  }

  // Whether the server keeps the client, once it has looked at all that await attention.
  bool IsKept(const Session& session) {
    std::vector<Client*> attended;
    engine().clients().TakeAwaitingAttention(attended);
    return session.client().state != Client::State::kDropped;
  }
};

TEST_F(PubSubTest, EachSubscriberGetsItsOwnProtocol) {
  Session old = Connect();
  Session modern = Connect();
  modern.Run("HELLO 3");
  old.Run("SUBSCRIBE news");
  modern.Run("SUBSCRIBE news");
  EXPECT_EQ(Run("PUBLISH news x"), "2");
  EXPECT_THAT(old.Collect(), ElementsAre("[message news x]"));
  EXPECT_THAT(modern.Collect(), ElementsAre(">[message news x]"));
}

TEST_F(PubSubTest, OneMessageServesPatternsOfAnyLength) {
  const std::string long_pattern = "n" + std::string(100'000, '*');
  Session subscriber = Connect();
  subscriber.Run("SUBSCRIBE news");
  subscriber.RunWords({"PSUBSCRIBE", "*", long_pattern, "news*"});
  Run("PUBLISH news x");
  EXPECT_THAT(subscriber.Collect(),
              testing::UnorderedElementsAre("[message news x]", "[pmessage * news x]",
                                            "[pmessage " + long_pattern + " news x]",
                                            "[pmessage news* news x]"));
}

TEST_F(PubSubTest, ExecHasOneElementForASubscriptionToSeveralChannels) {
  EXPECT_EQ(Transaction({"SUBSCRIBE a b c", "PUBLISH b x"}),
            "[[subscribe a 1] 1] | [subscribe b 2] | [subscribe c 3] | [message b x]");
}

TEST_F(PubSubTest, NoMessageFollowsTheUnsubscribeInATransaction) {
  Run("HELLO 3");
  Run("SUBSCRIBE a");
  EXPECT_EQ(Transaction({"PUBLISH a before", "UNSUBSCRIBE a", "PUBLISH a after"}),
            "[1 OK 0] | >[message a before] | >[unsubscribe a 0]");
}

TEST_F(PubSubTest, ConfirmationsInATransactionKeepTheirOrder) {
  Run("HELLO 3");
  Run("SUBSCRIBE a b");
  EXPECT_EQ(Transaction({"UNSUBSCRIBE a b", "SUBSCRIBE b"}),
            "[>[unsubscribe a 1] OK] | >[unsubscribe b 0] | >[subscribe b 1]");
}

TEST_F(PubSubTest, ABlockedClientStillGetsMessages) {
  Session subscriber = Connect();
  subscriber.Run("SUBSCRIBE news");
  subscriber.client().state = Client::State::kBlocked;
  EXPECT_EQ(Run("PUBLISH news x"), "1");
  EXPECT_THAT(subscriber.Collect(), ElementsAre("[message news x]"));
}

TEST_F(PubSubTest, ClientsThatAreClosingGetNoMessages) {
  Session finishing = Connect();
  Session dropped = Connect();
  finishing.Run("SUBSCRIBE news");
  dropped.Run("PSUBSCRIBE n*");
  finishing.Run("QUIT");
  engine().clients().Drop(dropped.client());
  EXPECT_EQ(Run("PUBLISH news x"), "0");
  EXPECT_THAT(finishing.Collect(), IsEmpty());
  EXPECT_THAT(dropped.Collect(), IsEmpty());
}

TEST_F(PubSubTest, OneOversizedPatternRefusesTheWholeCommand) {
  const std::string oversized(Glob::kMaxSize + 1, 'x');
  EXPECT_THAT(Connect().RunWords({"PSUBSCRIBE", "fine*", oversized}), StartsWith("-ERR"));
  EXPECT_EQ(Run("PUBSUB NUMPAT"), "0");
  EXPECT_EQ(Connect().RunWords({"PUNSUBSCRIBE", oversized}), "[punsubscribe " + oversized + " 0]");
}

TEST_F(PubSubTest, InfoCountsTopicsAndSubscribers) {
  const auto counts = [this] {
    return std::vector{InfoField("pubsub_channels"), InfoField("pubsub_patterns"),
                       InfoField("pubsubshard_channels"), InfoField("pubsub_clients")};
  };
  Session first = Connect();
  Session second = Connect();
  first.Run("SUBSCRIBE a b c");
  first.Run("PSUBSCRIBE a* b*");
  second.Run("SUBSCRIBE a");
  second.Run("SSUBSCRIBE a");
  EXPECT_THAT(counts(), ElementsAre("3", "2", "1", "2"));
  first.Close();
  EXPECT_THAT(counts(), ElementsAre("1", "0", "1", "1"));
}

TEST_F(PubSubTest, RandomSubscriptionsDeliverAsAModelDoes) {
  constexpr int kSubscribers = 8;
  std::vector<Session> sessions;
  sessions.reserve(kSubscribers);
  for (int i = 0; i < kSubscribers; ++i) sessions.push_back(Connect());
  std::vector<std::set<std::string>> held(kSubscribers);

  Random random(1);
  for (int step = 0; step < 3000; ++step) {
    const size_t who = random.Below(kSubscribers);
    const std::string channel = std::to_string(random.Below(4));
    const bool by_pattern = random.Below(2) == 0;
    const std::string name = by_pattern ? channel + "*" : channel;
    if (const uint64_t action = random.Below(20); action == 0) {
      sessions[who].Close();
      sessions[who] = Connect();
      held[who].clear();
    } else if (action < 12) {
      sessions[who].RunWords({by_pattern ? "PSUBSCRIBE" : "SUBSCRIBE", name});
      held[who].insert(name);
    } else {
      sessions[who].RunWords({by_pattern ? "PUNSUBSCRIBE" : "UNSUBSCRIBE", name});
      held[who].erase(name);
    }

    Run("PUBLISH " + channel + " x");
    for (int i = 0; i < kSubscribers; ++i) {
      std::vector<std::string> expected;
      if (held[i].contains(channel)) expected.push_back(fmt::format("[message {} x]", channel));
      if (held[i].contains(channel + "*")) {
        expected.push_back(fmt::format("[pmessage {0}* {0} x]", channel));
      }
      ASSERT_EQ(sessions[i].Collect(), expected) << "step " << step;
    }
  }
}

TEST_F(PubSubTest, TheSoftLimitCutsAStalledSubscriberAndSparesOneThatReads) {
  Configure("client-output-buffer-limit", "pubsub 0 1kb 10");
  Session stalled = Connect();
  Session slow = Connect();
  stalled.Run("SUBSCRIBE news");
  slow.Run("SUBSCRIBE news");
  Run("PUBLISH news " + std::string(10'000, 'x'));
  const auto let_seconds_pass = [&](int seconds) {
    for (int second = 0; second < seconds; ++second) {
      Advance(1000);
      engine().clients().Sent(slow.client(), 1);
    }
  };

  let_seconds_pass(10);
  EXPECT_TRUE(IsKept(stalled));
  let_seconds_pass(1);
  EXPECT_FALSE(IsKept(stalled));
  let_seconds_pass(100);
  EXPECT_TRUE(IsKept(slow));
  EXPECT_THAT(log_.Take(), ElementsAre(HasSubstr("it has stopped reading")));
  EXPECT_EQ(InfoField("client_output_buffer_limit_disconnections"), "1");
}

TEST_F(PubSubTest, ALargeMessageIsHeldOnceForAllItsSubscribers) {
  std::vector<Session> subscribers;
  for (int i = 0; i < 20; ++i) {
    Session& subscriber = subscribers.emplace_back(Connect());
    if (i % 2 == 1) subscriber.Run("HELLO 3");
    subscriber.Run(i < 10 ? "SUBSCRIBE news" : "PSUBSCRIBE n*");
  }
  const std::string message(kMiB, 'x');
  const size_t before = BufferMemory();
  EXPECT_EQ(Connect().RunWords({"PUBLISH", "news", message}), "20");
  EXPECT_LT(BufferMemory(), before + 2 * kMiB);
  for (int i = 0; i < 20; ++i) {
    EXPECT_TRUE(subscribers[i].Received() == fmt::format("{}[{} news {}]", i % 2 == 1 ? ">" : "",
                                                         i < 10 ? "message" : "pmessage n*",
                                                         message));
  }
  EXPECT_LT(BufferMemory(), before + kMiB);
}

TEST_F(PubSubTest, WhatAClientSendsItselfIsHeldToItsLimit) {
  Configure("client-output-buffer-limit", "pubsub 1mb 0 0");
  Session both = Connect();
  both.Run("HELLO 3");
  for (int i = 0; i < 1000; ++i) both.Run(fmt::format("PSUBSCRIBE [c{}]", i));
  both.Send({"PUBLISH", "c", std::string(10'000, 'x')});
  EXPECT_FALSE(IsKept(both));
  Session next = Connect();
  EXPECT_EQ(next.Run("PING"), "PONG");
  EXPECT_TRUE(IsKept(next));
}

class ManyTopics : public PubSubTest {
 protected:
  Session Subscriber() {
    Session subscriber = Connect();
    for (int i = 0; i < 1000; ++i) {
      subscriber.Run("SUBSCRIBE news" + std::to_string(i));
      subscriber.Run("PSUBSCRIBE news" + std::to_string(i) + "*");
    }
    return subscriber;
  }
};

TEST_F(ManyTopics, AreGivenUpInLaterTurnsWhenTheirSubscriberGoes) {
  Session staying = Connect();
  staying.Run("SUBSCRIBE news7");
  for (int i = 0; i < 2; ++i) Subscriber().Close();
  EXPECT_EQ(Run("PUBSUB NUMPAT"), "1000");
  EXPECT_EQ(InfoField("pubsub_clients"), "1");
  for (int i = 0; i < 1000; ++i) {
    ASSERT_EQ(Run("PUBLISH news" + std::to_string(i) + " x"), i == 7 ? "1" : "0");
  }

  RunJobs();
  EXPECT_EQ(Run("PUBSUB NUMPAT"), "0");
  EXPECT_EQ(Run("PUBSUB CHANNELS"), "[news7]");
  EXPECT_THAT(staying.Collect(), ElementsAre("[message news7 x]"));
}

TEST_F(ManyTopics, AreGivenUpAtOnceByReset) {
  EXPECT_EQ(Subscriber().Run("RESET"), "RESET");
  EXPECT_EQ(Run("PUBSUB NUMPAT"), "0");
  EXPECT_EQ(Run("PUBSUB CHANNELS"), "[]");
}

TEST_F(PubSubTest, TheSoftLimitGivesItsFullTimeAfterALongSilence) {
  Configure("client-output-buffer-limit", "pubsub 0 1kb 10");
  Session subscriber = Connect();
  subscriber.Run("SUBSCRIBE news");
  Advance(3'600'000);
  Run("PUBLISH news " + std::string(10'000, 'x'));
  Advance(9000);
  EXPECT_TRUE(IsKept(subscriber));
}

}  // namespace
}  // namespace keybell
