#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/memory.h"
#include "base/text.h"
#include "engine/engine.h"
#include "engine/pause.h"
#include "support/client_fixture.h"

namespace keybell {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

using Pausing = ClientFixture;

TEST_F(Pausing, AllCommandsWaitButThoseOfReplication) {
  Session reader = Connect();
  Session replica = Connect();
  Session primary = Connect();
  replica.client().role = Client::Role::kReplica;
  primary.client().role = Client::Role::kPrimary;
  Run("CLIENT PAUSE 1000");
  EXPECT_FALSE(reader.SendLine("PING"));
  EXPECT_TRUE(replica.SendLine("PING"));
  EXPECT_TRUE(primary.SendLine("PING"));
  Advance(999);
  EXPECT_EQ(InfoField("paused_actions"), "all");
  EXPECT_EQ(InfoField("paused_timeout_milliseconds"), "1");
  EXPECT_EQ(InfoField("blocked_clients"), "1");
  EXPECT_FALSE(reader.SendLine("PING"));
  Advance(1);
  EXPECT_EQ(reader.Run("PING"), "PONG");
  EXPECT_EQ(InfoField("paused_actions"), "none");
}

TEST_F(Pausing, AReplicasConnectionCannotUseTheKeys) {
  Session replica = Connect();
  replica.client().role = Client::Role::kReplica;
  Run("CLIENT PAUSE 1000 WRITE");
  for (const char* line : {"SET k v", "GET k", "PUBLISH c m", "EVAL 'return 1' 0"}) {
    EXPECT_EQ(replica.Run(line), "-ERR Replica can't interact with the keyspace");
  }
}

TEST_F(Pausing, ARefusalDoesNotWait) {
  Run("ACL SETUSER shop on nopass +set ~item:*");
  Session shop = Connect();
  shop.Run("AUTH shop any");
  Configure("requirepass", "secret");
  Session guest = Connect();
  Run("CLIENT PAUSE 1000 WRITE");
  EXPECT_THAT(guest.Run("SET k v"), StartsWith("-NOAUTH"));
  EXPECT_THAT(shop.Run("DEL item:1"), StartsWith("-NOPERM"));
  EXPECT_THAT(shop.Run("SET k v"), StartsWith("-NOPERM"));
  EXPECT_FALSE(shop.SendLine("SET item:1 v"));
}

TEST_F(Pausing, AFurtherPauseNeitherShortensNorWeakens) {
  for (const char* line : {"MULTI", "CLIENT PAUSE 1000 ALL", "CLIENT PAUSE 10 WRITE", "EXEC"}) {
    Run(line);
  }
  Advance(500);
  EXPECT_FALSE(Connect().SendLine("GET k"));
}

TEST_F(Pausing, NothingExpiresUntilTheEnd) {
  Run("SET k v PX 10");
  Run("CLIENT PAUSE 100 WRITE");
  TakeEvents();
  Advance(50);
  EXPECT_EQ(Run("GET k"), "nil");
  EXPECT_THAT(TakeEvents(), testing::IsEmpty());
  Advance(50);
  EXPECT_THAT(TakeEvents(), testing::ElementsAre("expired k"));
}

TEST_F(Pausing, TheTransactionThatPausesCanStillReplaceAnOverdueKey) {
  Run("SET k old PX 10");
  Run("SET other old PX 10");
  Skip(20);
  for (const char* line : {"MULTI", "CLIENT PAUSE 100 WRITE", "SET k new"}) Run(line);
  EXPECT_THAT(EventsOf("EXEC"), testing::ElementsAre("expired k", "set k"));
  RunJobs();
  EXPECT_EQ(Run("DBSIZE"), "2");
}

TEST_F(Pausing, ABlockedWriteIsServedOnlyAfterwards) {
  Session worker = Connect();
  worker.Run("BLPOP jobs 0");
  for (const char* line : {"MULTI", "RPUSH jobs x", "CLIENT PAUSE 100 WRITE", "EXEC"}) Run(line);
  Advance(50);
  EXPECT_EQ(worker.Received(), "");
  Run("CLIENT UNPAUSE");
  EXPECT_EQ(worker.Received(), "[jobs x]");
}

TEST_F(Pausing, WaitingIsNoIdleness) {
  Configure("timeout", "1");
  Session writer = Connect();
  Run("CLIENT PAUSE 5000 WRITE");
  EXPECT_FALSE(writer.SendLine("SET k v"));
  Advance(5000);
  Advance(1000);
  EXPECT_EQ(writer.Run("SET k v"), "OK");
}

TEST_F(Pausing, PausesEndIndependently) {
  Pause failover(engine(), Keyspace::Pause::kFailover);
  Session writer = Connect();
  failover.Begin(Pause::Scope::kWrites);
  Run("CLIENT PAUSE 100 WRITE");
  Run("CLIENT UNPAUSE");
  EXPECT_FALSE(writer.SendLine("SET k v"));
  EXPECT_EQ(InfoField("paused_reason"), "failover_in_progress");
  failover.End();
  EXPECT_EQ(writer.Run("SET k v"), "OK");
}

// As on a replica, but with nothing to keep writes away.
class Hiding : public ClientFixture {
 protected:
  void Hide(bool hide) { engine().keyspace().PauseExpiry(Keyspace::Pause::kReplica, hide); }
  // Field `i` is due after 10 * (i % 4 + 1) ms.
  void Fill(std::string_view key, int fields) {
    for (int i = 0; i < fields; ++i) {
      Run(fmt::format("HSETEX {} PX {} FIELDS 1 f{} v{}", key, 10 * (i % 4 + 1), i, i));
    }
  }
  // With the words of each reply in order.
  std::vector<std::vector<std::string>> Survey(int fields) {
    std::vector<std::vector<std::string>> replies;
    for (const std::string& line : std::vector<std::string>{
             "EXISTS h", "TYPE h", "TTL h", "HLEN h", "HGETALL h", "HKEYS h", "HVALS h",
             "HGET h f0", "HMGET h f0 f1 f2 f3", "HEXISTS h f1", "HSTRLEN h f2",
             "HPTTL h FIELDS 2 f0 f3", "HSCAN h 0 COUNT 10000", "SORT_RO names BY nosort GET *->f1",
             fmt::format("HRANDFIELD h {}", fields)}) {
      std::string reply = Run(line);
      std::erase_if(reply, [](char c) { return c == '[' || c == ']'; });
      std::ranges::sort(replies.emplace_back(*SplitWords(reply)));
    }
    return replies;
  }
};

TEST_F(Hiding, ReadsAnswerAsIfTheFieldsHadExpired) {
  Run("RPUSH names h");
  for (const int fields : {8, 600}) {
    Fill("h", fields);
    Skip(1);
    for (int step = 0; step < 4; ++step) {
      Hide(true);
      Skip(10);
      TakeEvents();
      const auto hidden = Survey(fields);
      EXPECT_THAT(TakeEvents(), testing::IsEmpty());
      Hide(false);
      EXPECT_EQ(hidden, Survey(fields)) << fields << " fields, step " << step;
    }
    EXPECT_EQ(Run("EXISTS h"), "0");
  }
}

TEST_F(Hiding, NeitherPicksNorDumpsHaveOverdueFields) {
  Fill("h", 600);
  Hide(true);
  Skip(31);
  for (int i = 0; i < 50; ++i) EXPECT_EQ(std::stoi(Run("HRANDFIELD h").substr(1)) % 4, 3);
  const std::string payload = Run("DUMP h");
  engine().keyspace().KeepOverdue(true);
  ASSERT_EQ(Connect().RunWords({"RESTORE", "copy", "0", payload}), "OK");
  EXPECT_EQ(Run("HLEN copy"), "150");
}

TEST_F(Hiding, AWhollyOverdueHashCanGainAField) {
  Fill("h", 600);
  Hide(true);
  Skip(50);
  EXPECT_EQ(Run("EXISTS h"), "0");
  engine().keyspace().KeepOverdue(true);
  Run("HPEXPIRE h 1000 FIELDS 1 f0");
  engine().keyspace().KeepOverdue(false);
  EXPECT_EQ(Run("HKEYS h"), "[f0]");
}

TEST_F(Hiding, ReadsCopyNoHash) {
  Fill("h", 5000);
  Hide(true);
  Skip(11);
  const auto allocated = [] { return UsedMemory() + FreedMemory(); };
  for (const char* line : {"HGET h f1", "TYPE h", "HLEN h", "HSCAN h 0", "HRANDFIELD h 3"}) {
    const uint64_t before = allocated();
    Run(line);
    EXPECT_LT(allocated() - before, 50'000) << line;
  }
}

TEST_F(Hiding, AWriteExpiresWhatItMeets) {
  Run("SET k old PX 10");
  Fill("h", 2);
  Hide(true);
  Skip(11);
  EXPECT_THAT(EventsOf("SET k new"), testing::ElementsAre("expired k", "set k"));
  EXPECT_THAT(EventsOf("HSET h new v"), testing::ElementsAre("hexpired h f0", "hset h new"));
  Hide(false);
  EXPECT_EQ(Run("DBSIZE"), "2");
  EXPECT_EQ(Run("GET k"), "new");
  EXPECT_EQ(Run("HKEYS h"), "[f1 new]");
}

using ClientModes = ClientFixture;

TEST_F(ClientModes, LabelsAreBounded) {
  for (const char* command :
       {"CLIENT SETNAME", "HELLO 2 SETNAME", "CLIENT SETINFO lib-name", "CLIENT SETINFO lib-ver"}) {
    EXPECT_THAT(Run(fmt::format("{} {:01024}", command, 0)), Not(StartsWith("-")));
    EXPECT_THAT(Run(fmt::format("{} {:01025}", command, 0)), HasSubstr("longer than 1024 bytes"));
  }
}

TEST_F(ClientModes, ReplicasAndDroppedClientsAreNotCounted) {
  Connect().client().role = Client::Role::kReplica;
  Connect().client().role = Client::Role::kPrimary;
  engine().clients().Drop(Connect().client());
  EXPECT_EQ(InfoField("connected_clients"), "2");
}

TEST_F(ClientModes, APeakOfOutputIsRememberedForSomeSeconds) {
  Run("SETRANGE large 500000 x");
  Run("GET large");
  Advance(3999);
  EXPECT_GT(std::stoul(InfoField("client_recent_max_output_buffer")), 500'000);
  Advance(4001);
  EXPECT_LT(std::stoul(InfoField("client_recent_max_output_buffer")), 500'000);
}

TEST_F(ClientModes, ObjectCountsHitsAndMisses) {
  for (const char* line : {"SET k v", "OBJECT ENCODING k", "OBJECT ENCODING no", "OBJECT FREQ no"})
    Run(line);
  EXPECT_EQ(InfoField("keyspace_hits"), "1");
  EXPECT_EQ(InfoField("keyspace_misses"), "2");
}

TEST_F(ClientModes, OnlyRepliesAreSilenced) {
  Session cache = Tracked();
  Run("SETRANGE large 1000000 x");
  cache.SendLine("ECHO before");
  cache.SendLine("CLIENT REPLY off");
  for (const char* line : {"GET large", "DEL large", "BLPOP jobs 0"}) cache.SendLine(line);
  Run("RPUSH jobs x");
  EXPECT_EQ(cache.Run("CLIENT REPLY on"), "before | >[invalidate [large]] | OK");
  EXPECT_EQ(Run("EXISTS large jobs"), "0");
}

TEST_F(ClientModes, ATransactionsReplyStaysWhole) {
  for (const char* line : {"MULTI", "CLIENT REPLY skip", "PING"}) Run(line);
  EXPECT_THAT(Run("EXEC"), AllOf(StartsWith("[-ERR CLIENT REPLY"), testing::EndsWith(" PONG]")));
}

TEST_F(ClientModes, NoEvictExemptsFromTheLimitOnBuffers) {
  Run("SETRANGE large 500000 x");
  Configure("maxmemory-clients", "200kb");
  Session kept = Connect();
  Session evicted = Connect();
  kept.Run("CLIENT NO-EVICT on");
  kept.SendLine("GET large");
  evicted.SendLine("GET large");
  RunJobs();
  EXPECT_EQ(kept.client().state, Client::State::kReady);
  EXPECT_EQ(evicted.client().state, Client::State::kDropped);
}

TEST_F(ClientModes, ResetEndsThem) {
  Session other = Tracked();
  other.Run("CLIENT NO-EVICT on");
  other.Run("CLIENT NO-TOUCH on");
  EXPECT_THAT(Listed(other), HasSubstr(" flags=teT "));
  other.Run("RESET");
  EXPECT_THAT(Listed(other), AllOf(HasSubstr(" flags=N "), HasSubstr(" redir=-1 ")));
}

TEST_F(ClientModes, UsersAreListedAndKilledByName) {
  Run("ACL SETUSER shop on nopass");
  Session shop = Connect();
  Connect();
  shop.Run("AUTH shop any");
  EXPECT_THAT(Listed(shop), HasSubstr(" user=shop "));
  EXPECT_EQ(Run("CLIENT KILL USER shop"), "1");
  EXPECT_EQ(shop.client().state, Client::State::kDropped);
}

TEST_F(ClientModes, RolesAreListedAndKilledByType) {
  Session replica = Connect();
  Session primary = Connect();
  Connect();
  replica.client().role = Client::Role::kReplica;
  primary.client().role = Client::Role::kPrimary;
  EXPECT_THAT(Run("CLIENT LIST TYPE replica"), AllOf(StartsWith("id=2 "), HasSubstr(" flags=S ")));
  EXPECT_THAT(Run("CLIENT LIST TYPE master"), AllOf(StartsWith("id=3 "), HasSubstr(" flags=M ")));
  for (const char* line : {"MULTI", "CLIENT KILL TYPE normal", "CLIENT KILL TYPE pubsub"})
    Run(line);
  EXPECT_EQ(Run("EXEC"), "[1 0]");
  EXPECT_THAT(Run("CLIENT LIST"), Not(HasSubstr("\nid=4 ")));
  EXPECT_EQ(Run("CLIENT KILL TYPE slave"), "1");
  EXPECT_EQ(Run("CLIENT KILL TYPE master"), "1");
}

TEST_F(Pausing, UncollectedRepliesMayBeTwiceAsManyIfTheyTookNoCopy) {
  Run("SETRANGE k 99999 x");
  const auto replies_until_paused = [this](std::string_view line) {
    Session reader = Connect();
    int count = 0;
    while (count < 100 && reader.SendLine(line)) ++count;
    reader.Collect();
    EXPECT_EQ(reader.Run("PING"), "PONG");
    return count;
  };
  EXPECT_EQ(replies_until_paused("GETRANGE k 1 -1"), 11);
  EXPECT_EQ(replies_until_paused("GET k"), 21);
}

}  // namespace
}  // namespace keybell
