#include <string>
#include <string_view>

#include "support/simulated_shard.h"

namespace keybell::cluster {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using Host = SimulatedShard::Host;

constexpr std::string_view kCrossSlot = "-CROSSSLOT Keys in request don't hash to the same slot";
constexpr std::string_view kDown = "-CLUSTERDOWN The cluster is down";
constexpr std::string_view kMovedB = "-MOVED 3300 host:2";

// Shard a, on port 1, has the keys b (slot 3300) and c (7365). Shard z, on port 2, has a (15495).
class Routing : public testing::Test, protected SimulatedShard {
 protected:
  Routing() {
    routes = true;
    Join();
    Join({{"cluster-shard", "z"}});
    Divide("0-8000");
  }

  Host& Join(const StoredServer::Config& config = {}) {
    Host& host = Add(config);
    EXPECT_EQ(Start(host), "");
    Pass(1000);
    return host;
  }
  void Divide(std::string_view slots_of_a) {
    const SlotSet slots = *ParseSlots(slots_of_a);
    Etcd::Transaction transaction;
    transaction.Put(std::string(kSlotsKey), FormatSlotMap({{"a", {slots}}, {"z", {~slots}}}));
    EXPECT_TRUE(*etcd.Commit(transaction));
    Step();
  }
  void MoveB() { Divide("0-3299,3301-8000"); }
  void Hold(std::string_view slots) {
    hosts[0]->router->Hold(*ParseSlots(slots));
    Step();
  }

  std::string Run(std::string_view line) { return hosts[0].Run(line); }
  Session Connect(int host = 0) { return hosts[host]->server.Connect(); }
  std::string Say(Session& session, std::initializer_list<std::string_view> lines) {
    std::string last;
    for (const std::string_view line : lines) {
      EXPECT_TRUE(session.SendLine(line)) << line;
      Step();
      last = session.Received();
    }
    return last;
  }
  std::string Script(std::string_view flags, std::string_view body, std::string_view keys) {
    return Run(fmt::format("EVAL \"#!lua flags={}\\n{}\" {}", flags, body, keys));
  }
};

TEST_F(Routing, ACommandRunsWhereItsOneSlotIs) {
  EXPECT_EQ(Run("MSET b 1 {b}2 2"), "OK");
  EXPECT_EQ(Run("GET a"), "-MOVED 15495 host:2");
  EXPECT_EQ(Run("XREAD STREAMS a {a}2 0 0"), "-MOVED 15495 host:2");
  EXPECT_EQ(Run("MGET b c"), kCrossSlot);
  EXPECT_EQ(Run("SORT b STORE c"), kCrossSlot);
  EXPECT_EQ(hosts[1].Run("GET b"), "-MOVED 3300 host:1");
}

TEST_F(Routing, AReplicaThatIsCutOffFromEtcdSaysThatItIsDown) {
  Host& replica = Join();
  EXPECT_EQ(replica.Run("GET b"), "-MOVED 3300 host:1");
  replica->etcd.cut_off = true;
  Pass(3000);
  EXPECT_EQ(replica.Run("GET b"), kDown);
}

TEST_F(Routing, ThereIsOneDatabase) {
  EXPECT_EQ(Run("SELECT 0"), "OK");
  EXPECT_EQ(Run("SELECT 1"), "-ERR SELECT is not allowed in cluster mode");
  EXPECT_EQ(Run("MOVE b 0"), "-ERR MOVE is not allowed in cluster mode");
  EXPECT_EQ(Run("SWAPDB 0 0"), "-ERR SWAPDB is not allowed in cluster mode");
  EXPECT_EQ(Run("COPY b {b}2 DB 1"), "-ERR DB index is out of range");
  EXPECT_EQ(Run("CONFIG GET databases"), "[databases 1]");
}

TEST_F(Routing, SortTakesOnlyPatternsThatStayInItsSlot) {
  Run("RPUSH b 1");
  Run("SET {b}1 one");
  EXPECT_EQ(Run("SORT b BY nosort GET # GET {b}*"), "[1 one]");
  for (const std::string_view option : {"BY x*", "BY *{b}", "GET {b*}", "GET {c}*", "GET b*"}) {
    EXPECT_THAT(Run(fmt::format("SORT b {}", option)), HasSubstr("denied in Cluster mode"));
  }
}

TEST_F(Routing, ATransactionKeepsToOneSlotThatIsStillHereAtExec) {
  Session client = Connect();
  EXPECT_EQ(Say(client, {"MULTI", "SET b 1", "SET c 1", "EXEC"}), kCrossSlot);
  EXPECT_THAT(Say(client, {"MULTI", "SET a 1", "EXEC"}), StartsWith("-EXECABORT"));
  EXPECT_EQ(Say(client, {"MULTI", "INCR b", "PING", "INCR {b}2", "EXEC"}), "[1 PONG 1]");
  Say(client, {"MULTI", "INCR b"});
  MoveB();
  EXPECT_EQ(Say(client, {"EXEC"}), kMovedB);
  EXPECT_EQ(Say(client, {"EXEC"}), "-ERR EXEC without MULTI");
}

TEST_F(Routing, ScriptsReachOnlyTheSlotsThatTheirFlagsAllow) {
  EXPECT_EQ(Run("EVAL \"return redis.call('incr', 'c')\" 1 b"), "1");
  EXPECT_THAT(Run("EVAL \"return redis.call('get', 'a')\" 0"), HasSubstr("a non local key"));
  EXPECT_THAT(Run("EVAL \"return redis.call('mget', 'b', 'c')\" 0"), HasSubstr("Command 'mget'"));
  EXPECT_THAT(Script("", "return redis.call('get', 'c')", "1 b"), HasSubstr("do not hash"));
  EXPECT_THAT(Script("", "redis.call('get', 'b') redis.call('get', 'c')", "0"),
              HasSubstr("do not hash"));
  EXPECT_EQ(Script("", "redis.pcall('get', 'c') return redis.call('incr', 'b')", "1 b"), "1");
  EXPECT_EQ(Script("allow-cross-slot-keys", "return redis.call('get', 'c')", "1 b"), "1");
  EXPECT_THAT(Script("no-cluster", "return 1", "0"), HasSubstr("'no-cluster' flag is set"));
}

TEST_F(Routing, AReplicaReadsOnlyForThoseWhoAsk) {
  Run("SET b v");
  Join();
  const std::string moved = "-MOVED 3300 host:1";
  Session client = Connect(2);
  EXPECT_EQ(Say(client, {"GET b"}), moved);
  EXPECT_EQ(Say(client, {"READONLY", "GET b"}), "v");
  EXPECT_EQ(Say(client, {"EVAL \"return redis.call('get', 'b')\" 1 b"}), "v");
  EXPECT_THAT(Say(client, {"EVAL \"redis.call('del', 'b')\" 1 b"}), StartsWith("-READONLY"));
  for (const std::string_view write : {"DEL b", "SPUBLISH b m", "EVAL \"#!lua\\nreturn 1\" 1 b"}) {
    EXPECT_EQ(Say(client, {write}), moved);
  }
  EXPECT_EQ(Say(client, {"GET a"}), "-MOVED 15495 host:2");
  EXPECT_EQ(Say(client, {"READWRITE", "GET b"}), moved);
  EXPECT_EQ(Say(client, {"READONLY", "RESET", "GET b"}), moved);

  EXPECT_EQ(Say(client, {"SSUBSCRIBE b"}), "[ssubscribe b 1]");
  Run("SPUBLISH b m");
  Pass(100);
  EXPECT_EQ(client.Received(), "[smessage b m]");
}

TEST_F(Routing, AReplicaWithoutTheDataSendsReadersOnAndIsNotOffered) {
  Host& replica = Add();
  replica.link_stalls = true;
  ASSERT_EQ(Start(replica), "");
  Pass(1000);
  Session client = Connect(2);
  EXPECT_EQ(Say(client, {"READONLY", "GET b"}), "-MOVED 3300 host:1");
  EXPECT_THAT(Run("CLUSTER SLOTS"), Not(HasSubstr("host 3")));
  EXPECT_THAT(Run("CLUSTER SHARDS"), HasSubstr("health loading"));
  replica.link_stalls = false;
  Pass(1000);
  EXPECT_THAT(Run("CLUSTER SLOTS"), HasSubstr("host 3"));
}

TEST_F(Routing, AShardWithoutALeaderIsDownAndTheOthersServe) {
  Kill(hosts[1]);
  Pass(4000);
  EXPECT_EQ(Run("GET a"), kDown);
  EXPECT_EQ(Run("SET b v"), "OK");
  EXPECT_THAT(Run("CLUSTER NODES"), HasSubstr("host:2@2 master,fail - 0 0 1 disconnected 8001-"));
  EXPECT_THAT(Run("CLUSTER INFO"), HasSubstr("cluster_state:ok"));
  EXPECT_THAT(Run("CLUSTER INFO"), HasSubstr("cluster_slots_fail:8383"));
  Divide("0-16383");
  EXPECT_THAT(Run("CLUSTER NODES"), Not(HasSubstr("host:2")));
}

TEST_F(Routing, APrimaryOutOfOfficeReadsOnlyIfAllowed) {
  Run("SET b v");
  hosts[0]->etcd.cut_off = true;
  Pass(4000);
  EXPECT_EQ(Run("GET b"), kDown);
  EXPECT_THAT(Run("CLUSTER INFO"), HasSubstr("cluster_state:fail"));
  Run("CONFIG SET cluster-allow-reads-when-down yes");
  EXPECT_EQ(Run("GET b"), "v");
  EXPECT_THAT(Run("DEL b"), EndsWith("only accepts read commands"));
  Hold("3300");
  EXPECT_EQ(Run("GET b"), kDown);
}

TEST_F(Routing, ANodeThatHasNotJoinedServesNoKeyAndListsItself) {
  Host& host = Add({{"cluster-allow-reads-when-down", "yes"}});
  ASSERT_EQ(Start(host), "");
  host->etcd.cut_off = true;
  etcd.Restore({});
  host->etcd.cut_off = false;
  host->etcd.Deliver();
  host->etcd.cut_off = true;
  EXPECT_EQ(host.Run("GET b"), kDown);
  EXPECT_EQ(host.Run("CLUSTER SLOTS"), "[]");
  EXPECT_THAT(host.Run("CLUSTER NODES"), HasSubstr("host:3@3 myself,"));
}

TEST_F(Routing, AllWhoDependOnASlotHearWhenItLeaves) {
  Session blocked = Connect();
  Session elsewhere = Connect();
  Session subscriber = Connect();
  Session watcher = Connect();
  Session cache = Connect();
  Say(blocked, {"BLPOP b 0"});
  Say(elsewhere, {"BLPOP c 0"});
  Say(subscriber, {"SSUBSCRIBE b", "SSUBSCRIBE c"});
  Say(watcher, {"WATCH b"});
  Say(cache, {"HELLO 3", "CLIENT TRACKING ON", "GET b"});
  MoveB();
  EXPECT_EQ(blocked.Received(), kMovedB);
  EXPECT_EQ(elsewhere.Received(), "");
  EXPECT_EQ(subscriber.Received(), "[sunsubscribe b 1]");
  EXPECT_EQ(Say(subscriber, {"SUNSUBSCRIBE b"}), "[sunsubscribe b 1]");
  EXPECT_EQ(Say(watcher, {"MULTI", "SET c 1", "EXEC"}), "nil");
  EXPECT_EQ(cache.Received(), ">[invalidate nil]");
}

TEST_F(Routing, KeysOfASlotThatHasLeftAreHiddenAndDoNotExpire) {
  Run("SET b v PX 500");
  MoveB();
  Pass(1000);
  EXPECT_EQ(Run("DBSIZE"), "0");
  EXPECT_EQ(Run("CLUSTER GETKEYSINSLOT 3300 5"), "[b]");
  Divide("0-8000");
  EXPECT_EQ(Run("CLUSTER COUNTKEYSINSLOT 3300"), "0");
}

TEST_F(Routing, WhateverCouldTouchAHeldSlotWaits) {
  Session transaction = Connect();
  Say(transaction, {"MULTI", "INCR b"});
  Hold("3300");
  for (const std::string_view line : {"GET b", "MSET b 1 {b}2 2", "EVAL 'return 1' 0", "SCAN 0",
                                      "KEYS *", "DBSIZE", "RANDOMKEY", "FLUSHALL", "WATCH b"}) {
    EXPECT_FALSE(Connect().SendLine(line)) << line;
  }
  EXPECT_FALSE(transaction.SendLine("EXEC"));
  EXPECT_EQ(Run("INCR c"), "1");
  EXPECT_EQ(Run("CLUSTER COUNTKEYSINSLOT 3300"), "0");
  Hold("");
  EXPECT_EQ(Say(transaction, {"EXEC"}), "[1]");
}

TEST_F(Routing, AHeldKeyDoesNotExpireAndItsClientsFollowIt) {
  Session client = Connect();
  Run("SET b v PX 500");
  Hold("3300");
  EXPECT_FALSE(client.SendLine("GET b"));
  Pass(1000);
  MoveB();
  Hold("");
  EXPECT_EQ(Say(client, {"GET b"}), kMovedB);
  EXPECT_EQ(hosts[0]->server.InfoField("expired_keys"), "0");
}

}  // namespace
}  // namespace keybell::cluster
