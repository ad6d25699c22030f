#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "replication/backlog.h"
#include "storage/storage.h"
#include "support/simulated_network.h"
#include "support/stored_server.h"
#include "support/wire.h"

namespace keybell {
namespace {

using Config = StoredServer::Config;
using testing::AnyOf;
using testing::Eq;
using testing::HasSubstr;
using testing::Not;

TEST(Backlog, GivesBackWhatItWasGiven) {
  constexpr uint64_t kFirst = 12'345;
  Random random(1);
  Backlog backlog;
  backlog.Reset(kFirst);
  std::string all;
  for (int round = 0; round < 200; ++round) {
    const std::string added(random.Below(2) == 0 ? 64 * kKiB : random.Below(99'999),
                            static_cast<char>(round));
    backlog.Append(added);
    all += added;
    const uint64_t kept = backlog.start() + random.Below(backlog.end() - backlog.start() + 1);
    backlog.TrimTo(kept);
    std::string rest;
    while (kept + rest.size() < backlog.end()) rest += backlog.From(kept + rest.size());
    ASSERT_TRUE(rest == all.substr(kept - kFirst));
    ASSERT_LE(backlog.memory(), rest.size() + 128 * kKiB);
  }
}

// A primary and a replica on simulated disks, and the wire between them.
class Pair {
 public:
  explicit Pair(const Config& of_replica = {}, const Config& of_primary = {})
      : primary(clock, primary_disk, of_primary), replica(clock, replica_disk, of_replica) {
    EXPECT_EQ(primary.Start(), "");
    EXPECT_EQ(replica.Start(), "");
  }

  // One turn on each side, which leaves the workers to their own pace.
  void Exchange() {
    replica.EndTurn();
    wire_.CarryToPrimary(replica, primary);
    primary.EndTurn();
    wire_.CarryToReplica(replica, primary);
  }
  void Settle() {
    for (int turn = 0; turn < 20; ++turn) Exchange();
  }
  void Link() {
    EXPECT_EQ(replica.Run("REPLICAOF primary 7000"), "OK");
    Settle();
  }
  void Advance(int64_t seconds) {
    clock.steady += seconds * kMicrosPerSecond;
    clock.wall += seconds * kMicrosPerSecond;
    Settle();
  }

  LogCapture log;
  FakeClock clock;
  SimulatedDisk primary_disk{clock};
  SimulatedDisk replica_disk{clock};
  StoredServer primary;
  StoredServer replica;

 private:
  Wire wire_;
};

Contents AfterRestart(FakeClock& clock, std::unique_ptr<SimulatedDisk> disk, const Config& config) {
  StoredServer server(clock, *disk, config);
  EXPECT_EQ(server.Start(), "");
  return server.contents();
}

struct Folder {
  Config config;
  std::vector<std::string_view> history;
};

const Folder kFolders[] = {
    {{}, {"SET old 1", "WAITAOF 1 0 0"}},
    {{}, {"SET saved 1", "SAVE", "SET old 1", "WAITAOF 1 0 0"}},
    {{{"save", ""}}, {"SET old 1", "SAVE"}},
    {{{"appendonly", "no"}}, {"SET old 1", "SAVE"}},
    {{}, {"SET logged 1", "CONFIG SET appendonly no", "SET old 1", "SAVE"}},
};

// Crashes a copy of the replica's disk at each of its operations, of which number `failing` fails,
// unless that is 0. Returns whether there were that many.
bool SyncThroughCrashes(const Folder& folder, uint64_t failing) {
  Pair pair(folder.config);
  for (const std::string_view line : folder.history) pair.replica.Run(line);
  for (const char* line : {"SET new 1", "RPUSH list a b", "SELECT 3", "HSET hash f v"}) {
    pair.primary.Run(line);
  }
  const Contents before = pair.replica.contents();
  const Contents after = pair.primary.contents();
  Session waiter = pair.primary.Connect();
  waiter.SendLine("WAIT 1 0");
  bool acknowledged = false;
  Random random(failing);
  uint64_t operations = 0;
  bool has_replaced = false;
  pair.replica_disk.SetHook([&](std::string_view operation) {
    SCOPED_TRACE(operation);
    // A run with a failure is new only for a few operations after that.
    ++operations;
    if (failing == 0 || (operations > failing && operations <= failing + 3)) {
      const Contents killed =
          AfterRestart(pair.clock, pair.replica_disk.AfterKill(), folder.config);
      EXPECT_THAT(killed, AnyOf(Eq(has_replaced ? after : before), Eq(after)));
      has_replaced = killed == after;
      EXPECT_THAT(AfterRestart(pair.clock, pair.replica_disk.AfterPowerCut(random), folder.config),
                  AnyOf(Eq(before), Eq(after)));
    }
    return operations == failing ? Error("the disk has failed") : Ok();
  });

  const auto check_acknowledgement = [&] {
    if (waiter.Received() != "1") return;
    acknowledged = true;
    if (!pair.replica.storage().log().wanted()) return;
    EXPECT_EQ(AfterRestart(pair.clock, pair.replica_disk.AfterKill(), folder.config), after);
  };
  pair.Link();
  check_acknowledgement();
  for (int retry = 0; retry < 3 && !pair.replica.engine().stopping(); ++retry) {
    pair.Advance(6);
    check_acknowledgement();
  }
  pair.replica_disk.SetHook({});
  const Contents stored =
      AfterRestart(pair.clock, pair.replica_disk.AfterPowerCut(random), folder.config);
  if (pair.replica.engine().stopping()) {
    EXPECT_THAT(pair.replica.engine().failure().message(), HasSubstr("may not be on disk"));
    EXPECT_THAT(stored, AnyOf(Eq(before), Eq(after)));
  } else {
    EXPECT_EQ(pair.replica.InfoField("master_link_status"), "up");
    EXPECT_TRUE(acknowledged);
    EXPECT_EQ(pair.replica.contents(), after);
    EXPECT_EQ(stored, after);
  }
  return operations >= failing;
}

TEST(FullSync, LeavesTheOldDataOrTheNewAtAnyCrash) {
  for (const Folder& folder : kFolders) SyncThroughCrashes(folder, 0);
}

TEST(FullSync, RecoversFromAnyFailureOfTheDisk) {
  for (const Folder& folder : {kFolders[1], kFolders[2], kFolders[3]}) {
    for (uint64_t failing = 1; !HasFailure(); ++failing) {
      SCOPED_TRACE(failing);
      if (!SyncThroughCrashes(folder, failing)) break;
    }
  }
}

TEST(FullSync, IsOnDiskBeforeItIsAcknowledged) {
  Pair pair;
  pair.primary.Run("SET k v");
  Session waiter = pair.primary.Connect();
  waiter.SendLine("WAIT 1 0");
  pair.replica.Run("REPLICAOF primary 7000");
  std::string count;
  for (int turn = 0; turn < 20 && count.empty(); ++turn) {
    pair.Exchange();
    count = waiter.Received();
  }
  EXPECT_EQ(count, "1");
  Random random(1);
  EXPECT_EQ(AfterRestart(pair.clock, pair.replica_disk.AfterPowerCut(random), {}),
            pair.primary.contents());
}

TEST(FullSync, GoesUpOnlyOnceTheNewLogIsStarted) {
  Pair pair;
  pair.primary.Run("SET k v");
  pair.replica_disk.Fail("rename");
  pair.Link();
  EXPECT_THAT(pair.replica.InfoField("master_link_error"), HasSubstr("cannot take changes"));
  pair.replica_disk.SetHook({});
  pair.Advance(6);
  pair.Advance(6);
  EXPECT_EQ(pair.replica.InfoField("master_link_status"), "up");
  EXPECT_EQ(pair.primary.InfoField("sync_full"), "1");
}

TEST(FullSync, WaitsForASaveOrARewriteAtEitherEnd) {
  for (const char* work : {"BGSAVE", "BGREWRITEAOF"}) {
    SCOPED_TRACE(work);
    Pair pair;
    pair.primary.Run("SET new 1");
    pair.replica.Run("SET old 1");
    for (StoredServer* server : {&pair.primary, &pair.replica}) {
      server->snapshot_worker().set_pace(0);
      server->Connect().SendLine(work);
    }
    pair.replica.Connect().SendLine("REPLICAOF primary 7000");
    pair.Settle();
    EXPECT_THAT(pair.primary.InfoField("slave0"), HasSubstr("wait_bgsave"));
    pair.primary.Connect().SendLine("SET later 1");
    pair.primary.snapshot_worker().set_pace(1);
    ASSERT_TRUE(pair.replica.storage().busy());
    pair.Settle();
    pair.replica.Settle();
    EXPECT_EQ(pair.replica.InfoField("master_link_status"), "up");
    EXPECT_EQ(pair.replica.contents(), pair.primary.contents());
    EXPECT_EQ(AfterRestart(pair.clock, pair.replica_disk.AfterKill(), {}), pair.primary.contents());
  }
}

// Sends a transaction whose second command does not fit the replica's own key.
void Tear(Pair& pair) {
  Session writer = pair.primary.Connect();
  for (const char* line : {"MULTI", "SET half 1", "INCR list", "EXEC"}) writer.SendLine(line);
  pair.Settle();
  EXPECT_EQ(pair.replica.InfoField("master_link_stopped"), "1");
}

TEST(HalfATransaction, IsUndoneWhateverIsBeingStored) {
  const std::vector<std::string_view> kWork[] = {{"BGREWRITEAOF"},
                                                 {"BGSAVE"},
                                                 {"BGREWRITEAOF", "BGSAVE"},
                                                 {"BGSAVE", "BGREWRITEAOF"},
                                                 {"SYNC"}};
  for (const auto& lines : kWork) {
    SCOPED_TRACE(testing::PrintToString(lines));
    Pair pair(Config{{"replica-read-only", "no"}});
    pair.Link();
    pair.replica.Run("RPUSH list a");
    const Contents whole = pair.replica.contents();
    pair.replica.snapshot_worker().set_pace(0);
    Session operator_session = pair.replica.Connect();
    for (const std::string_view line : lines) operator_session.SendLine(line);
    Tear(pair);
    pair.replica.Settle();
    EXPECT_EQ(pair.replica.contents(), whole);
    EXPECT_EQ(pair.replica.InfoField("aof_last_bgrewrite_status"), "ok");
    EXPECT_EQ(pair.replica.InfoField("connected_slaves"), "0");
    for (const auto& [path, bytes] : pair.replica_disk.Files()) {
      EXPECT_THAT(bytes, Not(HasSubstr("half"))) << path;
    }
    EXPECT_EQ(AfterRestart(pair.clock, pair.replica_disk.AfterKill(), {}), whole);
  }
}

TEST(HalfATransaction, IsNotStoredWithoutALogToUndoIt) {
  for (const std::string_view way_out :
       {"REPLICAOF primary 7000", "REPLICAOF NO ONE", "SHUTDOWN"}) {
    SCOPED_TRACE(way_out);
    Pair pair({{"replica-read-only", "no"}, {"appendonly", "no"}, {"save", "60 1"}});
    pair.Link();
    pair.replica.Run("RPUSH list a");
    pair.replica.Run("SAVE");
    const Contents whole = pair.replica.contents();
    pair.replica.snapshot_worker().set_pace(0);
    Session session = pair.replica.Connect();
    session.SendLine("CONFIG SET appendonly yes");
    pair.replica.EndTurn();
    session.SendLine("BGSAVE");
    Tear(pair);
    pair.replica.Settle();
    pair.Advance(61);
    for (const char* line : {"SAVE", "BGSAVE", "BGREWRITEAOF"}) {
      EXPECT_THAT(pair.replica.Run(line), HasSubstr("a part of a transaction"));
    }
    EXPECT_EQ(AfterRestart(pair.clock, pair.replica_disk.AfterKill(), {}), whole);

    pair.replica.Run(way_out);
    const bool stops = way_out == "SHUTDOWN";
    EXPECT_EQ(pair.replica.engine().stopping(), stops);
    if (!stops) pair.Settle();
    EXPECT_EQ(AfterRestart(pair.clock, pair.replica_disk.AfterKill(), {}),
              stops ? whole : pair.replica.contents());
    if (way_out == "REPLICAOF primary 7000") {
      EXPECT_EQ(pair.replica.contents(), pair.primary.contents());
    }
  }
}

TEST(Stream, IsNotAcknowledgedWhileTheLogIsBeingStarted) {
  Pair pair(Config{{"appendonly", "no"}});
  pair.Link();
  pair.replica.Settle();
  pair.replica.snapshot_worker().set_pace(0);
  pair.replica.Connect().SendLine("CONFIG SET appendonly yes");
  Session writer = pair.primary.Connect();
  writer.Run("SET k v");
  writer.SendLine("WAIT 1 0");
  pair.Advance(2);
  EXPECT_EQ(writer.Received(), "");
  pair.replica.Settle();
  pair.Settle();
  EXPECT_EQ(writer.Received(), "1");
}

TEST(Stream, IsNeverAheadOfTheLog) {
  Pair pair;
  pair.Link();
  pair.primary_disk.Fail("write");
  pair.primary.Connect().SendLine("SET k v");
  pair.Advance(11);
  EXPECT_EQ(pair.replica.Run("GET k"), "nil");
  pair.primary_disk.SetHook({});
  pair.Advance(1);
  EXPECT_EQ(pair.replica.Run("GET k"), "v");
}

TEST(Stream, WaitsForASyncThatRepliesWaitFor) {
  for (const auto& [policy, first] : {std::pair{"always", "PING"}, {"auto", "FEED.CREATE feed"}}) {
    Pair pair({}, {{"appendfsync", policy}});
    pair.primary.Run(first);
    pair.Link();
    pair.primary.log_worker().set_pace(0);
    pair.primary.Connect().SendLine("SET k v");
    pair.Settle();
    EXPECT_EQ(pair.replica.Run("GET k"), "nil");
    pair.primary.log_worker().Finish();
    pair.Settle();
    EXPECT_EQ(pair.replica.Run("GET k"), "v");
  }
}

TEST(Stream, CarriesNoRecordThatIsNotSynced) {
  for (const bool in_snapshot : {false, true}) {
    Pair pair;
    pair.primary.Run("FEED.CREATE feed EVENT expired");
    pair.primary.Run("SET k v EX 1");
    if (!in_snapshot) pair.Link();
    pair.primary.log_worker().set_pace(0);
    pair.Advance(2);
    if (in_snapshot) pair.Link();
    EXPECT_EQ(pair.replica.Run("XLEN feed"), "0");
    pair.primary.log_worker().Finish();
    pair.Settle();
    EXPECT_EQ(pair.replica.Run("XLEN feed"), "1");
  }
}

TEST(Stream, IsNotAcknowledgedBeforeTheReplicaHasLoggedIt) {
  Pair pair;
  pair.Link();
  pair.replica_disk.Fail("write");
  Session writer = pair.primary.Connect();
  writer.Run("SET k v");
  writer.SendLine("WAIT 1 0");
  pair.Advance(2);
  EXPECT_EQ(writer.Received(), "");
  pair.replica_disk.SetHook({});
  pair.Advance(2);
  pair.Advance(2);
  EXPECT_EQ(writer.Received(), "1");
  EXPECT_EQ(AfterRestart(pair.clock, pair.replica_disk.AfterKill(), {}), pair.primary.contents());
}

TEST(Stream, StopsAtAFullDiskAndGoesOnFromThere) {
  Pair pair;
  pair.Link();
  pair.replica_disk.set_capacity(pair.replica_disk.used());
  Session writer = pair.primary.Connect();
  for (int n = 0; n < 5; ++n) {
    writer.RunWords({"SET", std::to_string(n), std::string(4 * kMiB, 'v')});
    pair.Settle();
  }
  EXPECT_THAT(pair.replica.InfoField("master_link_error"), HasSubstr("cannot take changes"));
  pair.replica_disk.set_capacity(UINT64_MAX);
  pair.Advance(1);  // for the log to find room
  pair.Advance(1);
  EXPECT_EQ(pair.replica.Run("DBSIZE"), "5");
  EXPECT_EQ(pair.primary.InfoField("sync_full"), "1");
}

TEST(Stream, NamesTheCauseOfManyExpiriesOnce) {
  Pair pair;
  pair.Link();
  Session writer = pair.primary.Connect();
  for (int n = 0; n < 100; ++n) writer.Run(fmt::format("SET {} v PX 500", n));
  pair.Advance(1);
  EXPECT_EQ(pair.replica.InfoField("expired_keys"), "100");
  const std::string increment =
      pair.primary_disk.Files()["appendonlydir/appendonly.aof.1.incr.aof"];
  EXPECT_THAT(increment, HasSubstr("keybell-cause"));
  EXPECT_EQ(increment.find("keybell-cause"), increment.rfind("keybell-cause"));
}

TEST(Promotion, ShowsNoCoveredKeyBeforeItIsOnDisk) {
  Pair pair;
  pair.primary.Run("FEED.CREATE feed MATCH order:* EVENT expired");
  pair.Link();
  pair.replica.log_worker().set_pace(0);
  pair.primary.Run("SET order:1 v EX 900");
  pair.Settle();
  Session reader = pair.replica.Connect();
  reader.SendLine("REPLICAOF NO ONE");
  reader.SendLine("GET order:1");
  pair.replica.EndTurn();
  EXPECT_THAT(reader.Received(), Not(HasSubstr("v")));
  pair.replica.Settle();
  EXPECT_THAT(reader.Received(), HasSubstr("v"));
}

}  // namespace
}  // namespace keybell
