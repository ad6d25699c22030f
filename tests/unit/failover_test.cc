#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cluster/membership/own_address.h"
#include "support/simulated_shard.h"

namespace keybell::cluster {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using Host = SimulatedShard::Host;

class Failover : public testing::Test, protected SimulatedShard {
 protected:
  Host& Join(const StoredServer::Config& config = {}) {
    Host& host = Add(config);
    EXPECT_EQ(Start(host), "");
    Pass(1000);
    return host;
  }

  // The reply to WAIT after a write, within a second.
  std::string WriteAndWait(Host& host, const std::string& key, int replicas) {
    Session session = host->server.Connect();
    session.Send({"SET", key, "v"});
    session.Send({"WAIT", std::to_string(replicas), "900"});
    Pass(1000);
    std::string replies = session.Received();
    session.Close();
    return replies;
  }
};

TEST_F(Failover, TheFirstNodeFoundsTheClusterAndTheNextFollowsIt) {
  Host& first = Join();
  Host& second = Join();
  EXPECT_EQ(primary(), &first);
  EXPECT_TRUE(second->view.holding().slots.all());
  EXPECT_EQ(WriteAndWait(first, "k", 1), "OK | 1");
  EXPECT_EQ(second.Run("GET k"), "v");
  EXPECT_EQ(second.Run("REPLICAOF NO ONE"), "-ERR REPLICAOF not allowed in cluster mode.");
  EXPECT_EQ(second.Run("CONFIG GET replicaof"), "[replicaof ]");
}

TEST_F(Failover, TheMostAdvancedReplicaTakesOverWithinFiveSeconds) {
  for (int i = 0; i < 3; ++i) Join();
  hosts[2].link_stalls = true;
  EXPECT_EQ(WriteAndWait(hosts[0], "k", 1), "OK | 1");
  Kill(hosts[0]);
  hosts[2].link_stalls = false;
  Pass(5000);
  ASSERT_EQ(primary(), &hosts[1]);
  EXPECT_EQ(hosts[2].Run("GET k"), "v");
  EXPECT_EQ(hosts[1]->server.InfoField("sync_full"), "0");
}

TEST_F(Failover, WithoutEtcdWritesAndExpiryStopBeforeTheLeaseCanLapse) {
  Host& host = Join();
  host.Run("SET due v PX 2800");
  Session worker = host->server.Connect();
  worker.SendLine("BLPOP jobs 0");
  host->etcd.cut_off = true;
  while (host.Run("SET k v") == "OK") {
    ASSERT_TRUE(shard().has_leader());
    Step();
  }
  EXPECT_TRUE(shard().has_leader());
  EXPECT_THAT(host.Run("SET k v"), StartsWith("-CLUSTERDOWN"));
  EXPECT_THAT(worker.Received(), StartsWith("-CLUSTERDOWN"));
  Pass(5000);
  EXPECT_EQ(host->server.InfoField("expired_keys"), "0");

  host->etcd.cut_off = false;
  Pass(1000);
  EXPECT_EQ(host.Run("SET k v"), "OK");
  EXPECT_EQ(host->server.InfoField("expired_keys"), "1");
}

TEST_F(Failover, AReplyDoesNotLeaveAfterTheLeaseHasLapsed) {
  Host& host = Join();
  Session session = host->server.Connect();
  session.SendLine("SET k v");
  host.frozen = true;
  Pass(3000);
  host->server.EndTurn();
  EXPECT_EQ(session.client().state, Client::State::kDropped);
}

TEST_F(Failover, APrimaryThatIsDeposedUnawaresCannotSatisfyWait) {
  for (int i = 0; i < 3; ++i) Join();
  // Neither learns that its lease has ended, so the replica stays and goes on reporting.
  for (const int i : {0, 1}) {
    hosts[i]->etcd.cut_off = true;
    etcd.Revoke(hosts[i]->view.self().lease);
  }
  Pass(500);
  ASSERT_EQ(primary(), &hosts[2]);
  EXPECT_EQ(WriteAndWait(hosts[0], "k", 1), "OK | 0");
  EXPECT_EQ(hosts[1].Run("GET k"), "v");
}

TEST_F(Failover, ANodeThatHasNeverCaughtUpTakesOverOnlyWhenForced) {
  Join().Run("SET k v");
  Kill(hosts[0]);
  Host& empty = Join();
  Pass(20'000);
  EXPECT_EQ(primary(), nullptr);
  EXPECT_THAT(empty.Run("CLUSTER FAILOVER"), HasSubstr("CLUSTER FAILOVER FORCE"));
  EXPECT_EQ(empty.Run("CLUSTER FAILOVER FORCE"), "OK");
  Pass(500);
  EXPECT_EQ(primary(), &empty);
}

TEST_F(Failover, APrimaryThatComesBackEmptyDoesNotWipeItsReplica) {
  Host& first = Join({{"appendonly", "no"}, {"save", ""}});
  Host& second = Join();
  EXPECT_EQ(WriteAndWait(first, "k", 1), "OK | 1");
  Kill(second);
  Kill(first);
  Start(first);
  Pass(2000);
  Start(second);
  Pass(3000);
  EXPECT_EQ(primary(), &second);
  EXPECT_EQ(first.Run("GET k"), "v");
}

TEST_F(Failover, NorOneThatDoesNotStand) {
  Host& first = Join({{"appendonly", "no"}, {"save", ""}});
  Host& second = Join({{"replica-priority", "0"}});
  EXPECT_EQ(WriteAndWait(first, "k", 1), "OK | 1");
  Kill(first);
  Start(first);
  Pass(10'000);
  EXPECT_EQ(primary(), nullptr);
  EXPECT_EQ(second.Run("GET k"), "v");
}

TEST_F(Failover, WaitDoesNotCountAReplicaThatWouldLetAStalerOneTakeOver) {
  Join();
  Join({{"replica-priority", "0"}});
  Join().link_stalls = true;
  EXPECT_EQ(WriteAndWait(hosts[0], "k", 1), "OK | 0");
}

TEST_F(Failover, ARestartedReplicaThatHasMoreBeatsOneThatLags) {
  for (int i = 0; i < 3; ++i) Join();
  hosts[2].link_stalls = true;
  EXPECT_EQ(WriteAndWait(hosts[0], "k", 1), "OK | 1");
  Stop(hosts[1]);
  Kill(hosts[0]);
  Start(hosts[1]);
  Pass(5000);
  EXPECT_EQ(primary(), &hosts[1]);
}

TEST_F(Failover, ASecondClaimDoesNotInheritTheFirstOnesHandover) {
  for (int i = 0; i < 3; ++i) Join();
  hosts[2].link_stalls = true;
  EXPECT_EQ(WriteAndWait(hosts[0], "k", 1), "OK | 1");
  hosts[1].Run("CLUSTER FAILOVER");
  while (hosts[0]->view.term() != 0) Step();
  hosts[2].Run("CLUSTER FAILOVER");
  Pass(2000);
  ASSERT_NE(primary(), nullptr);
  EXPECT_EQ(primary()->Run("GET k"), "v");
}

TEST_F(Failover, StoppingAllNodesLosesNothingWhicheverComesBackFirst) {
  Host& first = Join();
  Host& second = Join();
  Stop(second);
  first.Run("SET k v");
  Stop(first);
  Start(second);
  Pass(20'000);
  Start(first);
  Pass(2000);
  EXPECT_EQ(primary(), &first);
  EXPECT_EQ(second.Run("GET k"), "v");
}

TEST_F(Failover, AReplicaThatHasLongBeenSilentIsStruckOffUntilItCatchesUp) {
  Host& first = Join();
  Host& second = Join();
  second.link_stalls = true;
  first.Run("SET k v");
  const Safekeeping::Mark mark = first->membership.safekeeping().Begin();
  Pass(5000);
  EXPECT_FALSE(first->membership.safekeeping().IsSafe(mark));
  Pass(5000);
  EXPECT_TRUE(shard().followers.empty());
  EXPECT_TRUE(first->membership.safekeeping().IsSafe(mark));
  second.link_stalls = false;
  Pass(2000);
  EXPECT_EQ(shard().followers, std::vector{second->view.self().id});
}

TEST_F(Failover, OnRequestThePrimaryHandsOverWithNoLossAndNoFullSync) {
  Host& first = Join();
  Host& second = Join({{"cluster-replica-no-failover", "yes"}});
  second.link_stalls = true;
  first.Run("SET k v");
  EXPECT_EQ(second.Run("CLUSTER FAILOVER"), "OK");
  Pass(1000);
  EXPECT_EQ(primary(), &first);
  second.link_stalls = false;
  Pass(1500);
  ASSERT_EQ(primary(), &second);
  EXPECT_EQ(second.Run("GET k"), "v");
  EXPECT_EQ(WriteAndWait(second, "later", 1), "OK | 1");
  EXPECT_EQ(second->server.InfoField("sync_full"), "0");
}

TEST_F(Failover, AHandoverToAReplicaThatLagsIsCalledOff) {
  Host& first = Join();
  Host& second = Join();
  second.link_stalls = true;
  first.Run("SET k v");
  second.Run("CLUSTER FAILOVER");
  Pass(6000);
  EXPECT_EQ(first.Run("SET k w"), "OK");
}

TEST_F(Failover, AnEtcdThatHasLostItsDataIsNotFoundedAnew) {
  Host& host = Join();
  etcd.Restore({});
  Pass(10'000);
  EXPECT_EQ(primary(), nullptr);
  EXPECT_TRUE(etcd.records().empty());
  EXPECT_THAT(log.Take(), testing::Contains(HasSubstr("restore etcd")));
  EXPECT_THAT(host.Run("SET k v"), StartsWith("-"));
}

TEST_F(Failover, ABackupOfEtcdServesOnlyIfNoSlotHasMovedSince) {
  Host& host = Join();
  const Etcd::Records before_the_move = etcd.records();
  const SlotSet kept = *ParseSlots("0-99");
  Etcd::Transaction move;
  move.Put(std::string(kSlotsKey), FormatSlotMap({{"a", {kept}}, {"b", {~kept}}}));
  ASSERT_TRUE(*etcd.Commit(move));
  Step();
  const Etcd::Records after_the_move = etcd.records();

  Kill(host);
  etcd.Restore(before_the_move);
  Start(host);
  Pass(2000);
  EXPECT_EQ(primary(), nullptr);
  EXPECT_THAT(log.Take(), testing::Contains(HasSubstr("older than this node's keys")));
  etcd.Restore(after_the_move);
  Pass(2000);
  EXPECT_EQ(primary(), &host);
}

TEST_F(Failover, ABackupOfEtcdFromBeforeAnElectionDoesNotBringOldDataBack) {
  Host& old = Join();
  Host& successor = Join();
  const Etcd::Records backup = etcd.records();
  Stop(old);
  Pass(1000);
  ASSERT_EQ(successor.Run("SET k v"), "OK");

  Kill(successor);
  etcd.Restore(backup);
  Start(old);
  Start(successor);
  Pass(10'000);
  EXPECT_EQ(primary(), &successor);
  EXPECT_EQ(old.Run("GET k"), "v");
}

TEST_F(Failover, NorIfTheOldPrimaryIsElectedBeforeItsSuccessorIsBack) {
  Host& old = Join();
  const Etcd::Records backup = etcd.records();
  Host& successor = Join();
  Stop(old);
  Pass(1000);
  ASSERT_EQ(successor.Run("SET k v"), "OK");

  Kill(successor);
  etcd.Restore(backup);
  Start(old);
  Pass(10'000);
  ASSERT_EQ(primary(), &old);
  Start(successor);
  Pass(10'000);
  EXPECT_EQ(primary(), &successor);
  EXPECT_EQ(old.Run("GET k"), "v");
}

TEST_F(Failover, AShardWithNothingButLeftoversTakesAnyNode) {
  Host& lost = Join();
  Etcd::Transaction move;
  const SlotSet all = SlotSet().set();
  move.Put(std::string(kSlotsKey), FormatSlotMap({{"a", {.leftovers = all}}, {"b", {all}}}));
  ASSERT_TRUE(*etcd.Commit(move));
  Kill(lost);
  Host& fresh = Join();
  Pass(5000);
  EXPECT_EQ(primary(), &fresh);
}

TEST_F(Failover, OnlyTheFirstNodeMayBringData) {
  for (const bool is_first : {true, false}) {
    Host& host = Add();
    StoredServer single(clock, *host.disk);
    single.Start();
    single.Run("SET k v");
    Start(host);
    Pass(1000);
    EXPECT_EQ(host->engine.failure().ok(), is_first);
    EXPECT_EQ(host->engine.keyspace().size(), 1);
  }
}

TEST_F(Failover, AFolderKeepsToItsShard) {
  Host& host = Join();
  Kill(host);
  host.config["cluster-shard"] = "b";
  EXPECT_THAT(Start(host), HasSubstr("holds data of the shard \"a\""));
  EXPECT_FALSE(Identity::CheckAbsent(*host.disk).ok());
}

// A client of each node writes and waits, whatever the node's role.
class Chaos : public Failover, public testing::WithParamInterface<int> {
 protected:
  struct Writer {
    Session session;
    std::string key;
  };

  void Work(int64_t millis) {
    for (; millis > 0; millis -= kStepMillis) {
      for (Host& host : hosts) {
        if (host.runs()) Write(host);
      }
      Step();
      Host* leader = primary();
      if (leader == nullptr || (*leader)->view.term() != shard().epoch) continue;
      for (const std::string& key : confirmed_) {
        ASSERT_TRUE((*leader)->engine.keyspace().db(0).Holds(key)) << key;
      }
    }
  }

  void Write(Host& host) {
    std::optional<Writer>& writer = writers_[host.port];
    if (!writer) {
      writer = {host->server.Connect(), std::to_string(++written_)};
      if (writer->session.Send({"SET", writer->key, "v"})) writer->session.SendLine("WAIT 1 500");
      return;
    }
    const Client& client = writer->session.client();
    if (client.state == Client::State::kBlocked || !client.holds.empty()) return;
    const std::string replies = writer->session.Received();
    if (client.state == Client::State::kReady && (replies == "OK | 1" || replies == "OK | 2")) {
      confirmed_.push_back(writer->key);
    }
    std::exchange(writer, std::nullopt)->session.Close();
  }

  void Afflict(Host& host, Random& random) {
    const auto millis = static_cast<int64_t>(random.Below(6000));
    const uint64_t fault = random.Below(7);
    if (fault <= 1) {
      writers_.erase(host.port);
      Kill(host);
      if (fault == 1) host.disk = host.disk->AfterPowerCut(random);
      Work(millis);
      ASSERT_EQ(Start(host), "");
      return;
    }
    host.frozen = fault == 2;
    host->etcd.cut_off = fault == 3 || fault == 4;
    if (fault == 4) etcd.Revoke(host->view.self().lease);
    host.link_stalls = fault == 5;
    if (fault == 6) host.Run("CLUSTER FAILOVER");
    Work(millis);
    host.frozen = host.link_stalls = host->etcd.cut_off = false;
  }

  std::map<int, std::optional<Writer>> writers_;
  std::vector<std::string> confirmed_;
  int written_ = 0;
};

TEST_P(Chaos, NoWriteThatWaitConfirmedIsLostToOneFaultAtATime) {
  Random random(GetParam());
  for (int i = 0; i < 2 + GetParam() % 2; ++i) Join();
  for (int round = 0; round < 8; ++round) {
    Host& victim = random.Below(2) == 0 ? *primary() : hosts[random.Below(hosts.size())];
    hosts[random.Below(hosts.size())]->etcd.watch_lags = random.Below(3) == 0;
    Afflict(victim, random);
    for (Host& host : hosts) host->etcd.watch_lags = false;
    Work(5000);
    ASSERT_FALSE(HasFailure()) << "in round " << round;
    ASSERT_NE(primary(), nullptr);
    ASSERT_EQ(shard().followers.size(), hosts.size() - 1);
  }
  EXPECT_GT(confirmed_.size(), 50);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Chaos, testing::Range(1, 9));

TEST(OwnAddress, IsTheOneThatMostCanReach) {
  EXPECT_EQ(ChooseOwnAddress("127.0.0.1 -::1", "10.0.0.5", false), "127.0.0.1");
  EXPECT_EQ(ChooseOwnAddress("127.0.0.1 10.0.0.5", "127.0.0.1", false), "10.0.0.5");
  EXPECT_EQ(ChooseOwnAddress("10.0.0.4 10.0.0.5", "10.0.0.5", false), "10.0.0.5");
  EXPECT_EQ(ChooseOwnAddress("* -::*", "127.0.0.1", true), "127.0.0.1");
  EXPECT_NE(ChooseOwnAddress("0.0.0.0", "127.0.0.1", false), "0.0.0.0");
}

}  // namespace
}  // namespace keybell::cluster
