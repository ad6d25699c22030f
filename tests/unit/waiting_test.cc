// Blocked commands and transactions, where a case needs a fake clock or thousands of clients.

#include "engine/client.h"
#include "support/server_fixture.h"

namespace keybell {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

constexpr int kMany = 10'000;

std::vector<std::string> WithManyKeys(std::string_view command) {
  std::vector<std::string> words = {std::string(command)};
  for (int i = 0; i < kMany; ++i) words.push_back("k" + std::to_string(i));
  return words;
}

class Waiting : public ServerFixture {
 protected:
  Session Block(std::string_view line) {
    Session session = Connect();
    EXPECT_EQ(session.Run(line), "");
    return session;
  }
};

TEST_F(Waiting, EndsAtTheTimeOutAndNotBefore) {
  Session slow = Block("BLPOP l 2");
  Session quick = Block("BLMOVE l m LEFT LEFT 0.5");
  Session patient = Block("BRPOP l 0");
  Advance(499);
  EXPECT_THAT(quick.Collect(), IsEmpty());
  Advance(1);
  EXPECT_THAT(quick.Collect(), ElementsAre("nil"));
  EXPECT_THAT(slow.Collect(), IsEmpty());
  Advance(1'000'000'000);
  EXPECT_THAT(slow.Collect(), ElementsAre("nil"));
  Run("RPUSH l job");
  EXPECT_THAT(patient.Collect(), ElementsAre("[l job]"));
  EXPECT_EQ(InfoField("blocked_clients"), "0");
}

TEST_F(Waiting, IgnoresAJumpOfTheWallClock) {
  Session worker = Block("BLPOP l 10");
  clock_.wall += 3600 * kMicrosPerSecond;
  RunJobs();
  EXPECT_THAT(worker.Collect(), IsEmpty());
}

TEST_F(Waiting, ATimeOutBeyondTheClocksRangeNeverEnds) {
  Session worker = Block("BLPOP l 9000000000000000");
  Advance(1'000'000'000);
  EXPECT_THAT(worker.Collect(), IsEmpty());
}

TEST_F(Waiting, AServedClientsOldTimeOutIsForgotten) {
  Session worker = Block("BLPOP l 1");
  Run("RPUSH l job");
  EXPECT_EQ(worker.Run("BLPOP l 5"), "[l job]");
  Advance(4999);
  EXPECT_THAT(worker.Collect(), IsEmpty());
  Advance(1);
  EXPECT_THAT(worker.Collect(), ElementsAre("nil"));
}

TEST_F(Waiting, AWaiterThatIsPassedOverKeepsItsPlaceAndTimeOut) {
  Session first = Block("BLPOP l 0");
  Session second = Block("BLPOP l 0");
  Session third = Block("BLPOP l 1");
  Advance(600);
  Run("RPUSH l 1");
  Run("RPUSH l 2");
  Advance(400);
  EXPECT_THAT(first.Collect(), ElementsAre("[l 1]"));
  EXPECT_THAT(second.Collect(), ElementsAre("[l 2]"));
  EXPECT_THAT(third.Collect(), ElementsAre("nil"));
}

TEST_F(Waiting, IsNotIdleness) {
  Configure("timeout", "10");
  Session served = Block("BLPOP l 0");
  Session timed_out = Block("BLPOP m 60");
  Skip(60'000);
  Run("RPUSH l job");
  RunJobs();
  EXPECT_EQ(served.client().state, Client::State::kReady);
  EXPECT_EQ(timed_out.client().state, Client::State::kReady);
}

TEST_F(Waiting, AClientThatWasKilledOrHasGoneIsPassedOver) {
  Session killed = Block("BLPOP l 0");
  Session gone = Block("BLPOP l m 1");
  Session worker = Block("BLPOP l 0");
  EXPECT_EQ(Run("CLIENT KILL ID " + std::to_string(killed.client().id)), "1");
  gone.Close();
  Run("RPUSH l 1 2");
  Advance(2000);
  EXPECT_THAT(worker.Collect(), ElementsAre("[l 1]"));
  EXPECT_EQ(Run("LRANGE l 0 -1"), "[2]");
}

TEST_F(Waiting, AnOverdueListServesNobody) {
  Run("RPUSH l stale");
  Run("PEXPIRE l 5");
  Skip(6);
  Session worker = Block("BLPOP l 0");
  Run("SELECT 1");
  Run("RPUSH l stale");
  Run("PEXPIRE l 5");
  Skip(6);
  Run("SWAPDB 0 1");
  EXPECT_THAT(worker.Collect(), IsEmpty());
}

TEST_F(Waiting, EachTypeServesItsOwnWaiters) {
  Session stream = Block("XREAD BLOCK 0 STREAMS k $");
  Session list = Block("BLPOP k 0");
  Run("RPUSH k job");
  EXPECT_THAT(list.Collect(), ElementsAre("[k job]"));
  EXPECT_THAT(stream.Collect(), IsEmpty());
  Run("XADD k 1-1 f v");
  EXPECT_THAT(stream.Collect(), ElementsAre("[[k [[1-1 [f v]]]]]"));
}

TEST_F(Waiting, ManyWaitersOnOneKeyAreServedInOrder) {
  Configure("maxclients", "20000");
  // A waiter that must hear of its key's removal makes no other key's waiters run.
  Run("XGROUP CREATE s g $ MKSTREAM");
  Block("XREADGROUP GROUP g c BLOCK 0 STREAMS s >");
  std::vector<Session> workers;
  workers.reserve(kMany);
  for (int i = 0; i < kMany; ++i) workers.push_back(Block("BLPOP l 0"));
  for (int i = 0; i < kMany; ++i) {
    Run("RPUSH l " + std::to_string(i));
    ASSERT_THAT(workers[i].Collect(), ElementsAre("[l " + std::to_string(i) + "]"));
  }
  EXPECT_EQ(InfoField("blocked_clients"), "1");
}

TEST_F(Waiting, OneWaiterOnManyKeysIsServedOnce) {
  std::vector<std::string> words = WithManyKeys("BLPOP");
  words.insert(words.end(), {"k0", "0"});
  Session worker = Connect();
  EXPECT_EQ(worker.RunWords(words), "");
  EXPECT_EQ(InfoField("total_blocking_keys"), "10000");
  Run("MULTI");
  for (int i = kMany - 1; i >= 5000; --i) Run("RPUSH k" + std::to_string(i) + " job");
  Run("EXEC");
  EXPECT_THAT(worker.Collect(), ElementsAre("[k5000 job]"));
  EXPECT_EQ(Run("DBSIZE"), "4999");
  EXPECT_EQ(InfoField("total_blocking_keys"), "0");
}

TEST_F(Waiting, ALongChainOfMovesRunsToItsEnd) {
  Configure("maxclients", "20000");
  for (int i = 0; i < kMany; ++i) {
    Block("BRPOPLPUSH k" + std::to_string(i) + " k" + std::to_string(i + 1) + " 0");
  }
  Run("RPUSH k0 job");
  EXPECT_EQ(Run("KEYS *"), "[k10000]");
}

class Watching : public ServerFixture {
 protected:
  static bool Commits(Session& session) {
    session.Run("MULTI");
    return session.Run("EXEC") == "[]";
  }

  Session watcher_ = Connect();
};

TEST_F(Watching, AKeyThatFallsDueUnnoticedAborts) {
  Run("SET k v PX 10");
  watcher_.Run("WATCH k");
  Skip(10);
  EXPECT_TRUE(Commits(watcher_));
  watcher_.Run("WATCH k");
  Skip(1);
  EXPECT_FALSE(Commits(watcher_));
}

TEST_F(Watching, AKeyThatWasOverdueAlreadyDoesNotAbort) {
  Run("SET k v PX 10");
  Skip(11);
  watcher_.Run("WATCH k");
  RunJobs();
  EXPECT_TRUE(Commits(watcher_));
}

TEST_F(Watching, AFieldThatFallsDueAborts) {
  Run("HSET h a 1 b 2");
  Run("HPEXPIRE h 10 FIELDS 1 a");
  watcher_.Run("WATCH h");
  Skip(11);
  EXPECT_FALSE(Commits(watcher_));
}

TEST_F(Watching, EachWatchCountsFromItsOwnStart) {
  Session later = Connect();
  watcher_.Run("WATCH k");
  Run("SET k 1");
  later.Run("WATCH k");
  EXPECT_FALSE(Commits(watcher_));
  EXPECT_TRUE(Commits(later));
}

TEST_F(Watching, ManyWatchersOfOneKeyAllAbort) {
  Configure("maxclients", "20000");
  std::vector<Session> watchers;
  for (int i = 0; i < kMany; ++i) {
    watchers.emplace_back(Connect()).Run("WATCH k");
    Run("INCR k");
  }
  for (Session& watcher : watchers) ASSERT_FALSE(Commits(watcher));
  EXPECT_EQ(InfoField("total_watched_keys"), "0");
}

TEST_F(Watching, AClientThatGoesStopsWatching) {
  watcher_.RunWords(WithManyKeys("WATCH"));
  EXPECT_EQ(InfoField("total_watched_keys"), "10000");
  watcher_.Close();
  EXPECT_EQ(InfoField("total_watched_keys"), "0");
  EXPECT_EQ(InfoField("watching_clients"), "0");
}

using Queueing = ServerFixture;

TEST_F(Queueing, DeadlinesCountFromExec) {
  Run("MULTI");
  Run("SET k v PX 10");
  Run("PTTL k");
  Skip(1000);
  EXPECT_EQ(Run("EXEC"), "[OK 10]");
}

TEST_F(Queueing, HelloChangesTheRepliesBehindIt) {
  Run("HSET h f v");
  for (const char* line : {"MULTI", "HGETALL h", "HELLO 3", "HGETALL h"}) Run(line);
  const std::string reply = Run("EXEC");
  EXPECT_THAT(reply, StartsWith("[[f v] {server "));
  EXPECT_THAT(reply, testing::EndsWith("} {f v}]"));
}

TEST_F(Queueing, OwnMessagesFollowTheReply) {
  Run("HELLO 3");
  Run("SUBSCRIBE news");
  for (const char* line : {"MULTI", "PUBLISH news 1", "PING"}) Run(line);
  EXPECT_EQ(Run("EXEC"), "[1 PONG] | >[message news 1]");
}

TEST_F(Queueing, OneThatPassesTheInputLimitClosesItsClient) {
  Configure("client-query-buffer-limit", "1mb");
  Session greedy = Connect();
  greedy.Run("MULTI");
  for (int i = 0; i < 2; ++i) greedy.Send({"SET", "k", std::string(600'000, 'x')});
  EXPECT_FALSE(greedy.Send({"EXEC"}));
  EXPECT_EQ(Run("EXISTS k"), "0");
}

}  // namespace
}  // namespace keybell
