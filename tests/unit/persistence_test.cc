#include <csignal>

#include "engine/engine.h"
#include "support/storage_fixture.h"

namespace keybell {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class Persistence : public StorageFixture {
 protected:
  void FillTheDisk() { disk_->set_capacity(disk_->used()); }
  void MakeRoom() {
    disk_->set_capacity(UINT64_MAX);
    Advance(100);
  }
  bool stopped() { return server_->engine().stopping(); }

  // Uses up what the log has set aside. Returns the length that "filler" was said to have.
  std::string WriteUntilRefused() {
    Session writer = server_->Connect();
    for (std::string length;;) {
      writer.Send({"APPEND", "filler", std::string(500'000, 'x')});
      server_->EndTurn();
      std::string reply = writer.Received();
      if (!reply.starts_with("-MISCONF") && !reply.empty()) {
        length = std::move(reply);
        continue;
      }
      EXPECT_THAT(reply, HasSubstr("No space left"));
      return length;
    }
  }
};

TEST_F(Persistence, AFullDiskRefusesWritesAndHidesWhatIsOverdueUntilThereIsRoom) {
  disk_->set_capacity(6 * kMiB);
  Start({{"notify-keyspace-events", "Kxh"}, {"save", ""}});
  const int64_t soon = clock_.wall / kMicrosPerMilli + 100;
  Run(fmt::format("SET order 1 PXAT {}", soon));
  Run("HSET h f v g w");
  Run(fmt::format("HPEXPIREAT h {} FIELDS 1 f", soon + 1));
  Session listener = server_->Connect();
  listener.Run("PSUBSCRIBE *");

  const std::string length = WriteUntilRefused();
  Advance(1000);
  EXPECT_THAT(TakeLog(), HasSubstr("Refusing writes"));
  EXPECT_EQ(InfoField("aof_last_write_status"), "err");
  EXPECT_THAT(Run("DEL h"), StartsWith("-MISCONF"));
  EXPECT_EQ(Run("STRLEN filler"), length);
  EXPECT_EQ(Run("GET order"), "nil");
  EXPECT_EQ(Run("KEYS o*"), "[]");
  EXPECT_EQ(Run("HGETALL h"), "[g w]");
  EXPECT_EQ(Run("HLEN h"), "1");
  EXPECT_EQ(listener.Received(), "");

  MakeRoom();
  EXPECT_THAT(TakeLog(), HasSubstr("accepted again"));
  EXPECT_EQ(listener.Received(),
            "[pmessage * __keyspace@0__:order expired] | [pmessage * __keyspace@0__:h hexpired]");
  EXPECT_EQ(Run("SET k v"), "OK");
  const Contents contents = server_->contents();
  Start();
  EXPECT_TRUE(server_->contents() == contents);
}

TEST_F(Persistence, ExpiryAndEvictionMakeNoMoreRecordsThanTheLogHasRoomFor) {
  for (const std::string event : {"expired", "evicted"}) {
    Start({{"save", ""}, {"maxmemory-policy", "allkeys-lru"}});
    Run(fmt::format("FEED.CREATE {0} MATCH k* EVENT {0} VALUES OLD MAXBYTES 1gb", event));
    for (int i = 0; i < 30; ++i) {
      Run(fmt::format("SETRANGE k{} 900000 x", i));
      Run(fmt::format("PEXPIRE k{} {}", i, event == "expired" ? 100 : 100'000));
    }
    FillTheDisk();
    if (event == "evicted") Run("CONFIG SET maxmemory 1");
    Advance(200);
    EXPECT_EQ(InfoField("aof_last_write_status"), "err");
    EXPECT_THAT(Run("XLEN " + event), testing::MatchesRegex("[12]?[0-9]")) << event;
    MakeRoom();
    Advance(100);
    EXPECT_EQ(Run("XLEN " + event), "30");
    Run("FEED.DROP " + event);
  }
}

TEST_F(Persistence, ANearlyFullDiskIsNotAskedForRoomAtEachChange) {
  disk_->set_capacity(3 * kMiB);
  Start({{"save", ""}});
  int attempts = 0;
  disk_->SetHook([&attempts](std::string_view operation) {
    attempts += operation.starts_with("reserve") ? 1 : 0;
    return Ok();
  });
  for (int i = 0; i < 1000; ++i) Run(fmt::format("SET k{} v PX 100", i));
  Advance(200);
  disk_->SetHook({});
  EXPECT_EQ(InfoField("expired_keys"), "1000");
  EXPECT_LT(attempts, 10);
}

TEST_F(Persistence, AServerStartsOnAFullDiskAndExpiresNothingThatItCannotLog) {
  Start();
  Run(fmt::format("SET order 1 PXAT {}", clock_.wall / kMicrosPerMilli + 100));
  Run("SET k v");
  Run("SHUTDOWN NOSAVE");
  Advance(1000);
  FillTheDisk();
  Start();
  EXPECT_EQ(Run("MGET k order"), "[v nil]");
  EXPECT_THAT(Run("SET k w"), StartsWith("-MISCONF"));
  EXPECT_EQ(InfoField("expired_keys"), "0");
  MakeRoom();
  EXPECT_EQ(InfoField("expired_keys"), "1");
  EXPECT_EQ(Run("SET k w"), "OK");
  Start();
  EXPECT_EQ(Run("GET k"), "w");
}

TEST_F(Persistence, ATransactionThatTheDiskCannotTakeDoesNotRun) {
  disk_->set_capacity(4 * kMiB);
  Start();
  Session writer = server_->Connect();
  writer.Run("MULTI");
  for (int i = 0; i < 10; ++i) {
    EXPECT_EQ(writer.RunWords({"APPEND", "k", std::string(500'000, 'x')}), "QUEUED");
    server_->EndTurn();
  }
  EXPECT_THAT(writer.Run("EXEC").substr(0, 99), HasSubstr("MISCONF"));
  EXPECT_EQ(Run("EXISTS k"), "0");
}

TEST_F(Persistence, WhereNothingCanBeSetAsideTheReplyWaitsForTheWrite) {
  disk_->set_can_reserve(false);
  Start();
  disk_->set_capacity(disk_->used() + 10);
  EXPECT_EQ(Run("SET k v"), "");
  Session other = server_->Connect();
  EXPECT_THAT(other.Run("SET other v"), StartsWith("-MISCONF"));
  EXPECT_EQ(other.Run("PING"), "PONG");
  MakeRoom();
  EXPECT_EQ(Run("PING"), "OK | PONG");
  Start();
  EXPECT_EQ(Run("MGET k other"), "[v nil]");
}

TEST_F(Persistence, AStopAcknowledgesNothingThatItCouldNotLog) {
  disk_->set_can_reserve(false);
  Start();
  FillTheDisk();
  Session writer = server_->Connect();
  writer.SendLine("SET k v");
  Run("SHUTDOWN NOSAVE");
  EXPECT_TRUE(stopped());
  EXPECT_EQ(writer.Received(), "");
}

TEST_F(Persistence, UnderAlwaysRepliesReadsAndEventsWaitForOneSync) {
  Start({{"appendfsync", "always"}, {"notify-keyspace-events", "K$"}});
  Session listener = server_->Connect();
  listener.Run("SUBSCRIBE __keyspace@0__:k");
  server_->EndTurn();
  server_->log_worker().set_pace(0);
  Session writer = server_->Connect();
  Session reader = server_->Connect();
  writer.SendLine("SET k v");
  server_->EndTurn();
  reader.SendLine("GET k");
  server_->EndTurn();
  EXPECT_EQ(writer.Received() + reader.Received() + listener.Received(), "");
  server_->log_worker().Finish();
  EXPECT_EQ(writer.Received(), "OK");
  EXPECT_EQ(reader.Received(), "v");
  EXPECT_EQ(listener.Received(), "[message __keyspace@0__:k set]");
}

TEST_F(Persistence, TheLogIsSyncedEachSecondUnlessThePolicyIsNo) {
  for (const auto& [policy, expected] : {std::pair{"auto", 3}, {"everysec", 3}, {"no", 0}}) {
    Start({{"appendfsync", policy}});
    int syncs = 0;
    disk_->SetHook([&syncs](std::string_view operation) {
      syncs += operation.starts_with("sync") ? 1 : 0;
      return Ok();
    });
    for (int i = 0; i < 20; ++i) {
      Run("INCR k");
      Advance(100);
    }
    Advance(5000);
    EXPECT_EQ(syncs, expected) << policy;
  }
}

TEST_F(Persistence, AFailedSyncStopsTheServerAndReleasesNothing) {
  Start({{"appendfsync", "always"}});
  disk_->Fail("sync");
  Session writer = server_->Connect();
  writer.SendLine("SET k v");
  server_->Settle();
  server_->Settle();
  EXPECT_TRUE(stopped());
  EXPECT_THAT(TakeLog(), HasSubstr("the log may not be on disk"));
  EXPECT_EQ(writer.client().sendable(), 0);
}

TEST_F(Persistence, WaitAofStartsASyncAndWaitsForIt) {
  Start({{"appendfsync", "no"}});
  server_->log_worker().set_pace(0);
  Session patient = server_->Connect();
  Session hasty = server_->Connect();
  EXPECT_EQ(patient.Run("WAITAOF 1 0 0"), "[1 0]");
  patient.Run("SET k v");
  EXPECT_EQ(patient.Run("WAITAOF 0 0 0"), "[0 0]");
  for (const char* line : {"MULTI", "WAITAOF 1 0 0"}) patient.Run(line);
  EXPECT_EQ(patient.Run("EXEC"), "[[0 0]]");

  EXPECT_EQ(patient.Run("WAITAOF 1 0 0"), "");
  EXPECT_EQ(hasty.Run("WAITAOF 1 0 50"), "");
  server_->EndTurn();
  clock_.steady += 50 * kMicrosPerMilli;
  server_->EndTurn();
  EXPECT_EQ(hasty.Received(), "[0 0]");
  EXPECT_EQ(patient.Received(), "");
  server_->Settle();
  EXPECT_EQ(patient.Received(), "[1 0]");

  EXPECT_EQ(hasty.Run("WAITAOF 1 1 50"), "");
  Advance(50);
  EXPECT_EQ(hasty.Received(), "[1 0]");
}

TEST_F(Persistence, WaitAofNeedsALogThatHoldsEverything) {
  Start({{"appendonly", "no"}});
  EXPECT_THAT(Run("WAITAOF 1 0 0"), HasSubstr("appendonly is disabled"));
  server_->snapshot_worker().set_pace(0);
  Session waiter = server_->Connect();
  waiter.Run("CONFIG SET appendonly yes");
  waiter.SendLine("WAITAOF 1 0 0");
  for (int turn = 0; turn < 5; ++turn) server_->EndTurn();
  EXPECT_EQ(waiter.Received(), "");
  server_->Settle();
  EXPECT_EQ(waiter.Received(), "[1 0]");
}

TEST_F(Persistence, ASavePointNeedsBothItsTimeAndItsChanges) {
  Start({{"save", "100 1 10 3"}});
  Run("INCR k");
  Run("INCR k");
  Advance(50'000);
  EXPECT_EQ(InfoField("rdb_saves"), "0");
  Run("INCR k");
  EXPECT_EQ(InfoField("rdb_saves"), "1");
  EXPECT_EQ(Run("LASTSAVE"), std::to_string(clock_.wall / kMicrosPerSecond));
  Run("INCR k");
  Advance(99'000);
  EXPECT_EQ(InfoField("rdb_changes_since_last_save"), "1");
  Advance(1000);
  Advance(1000'000);
  EXPECT_EQ(InfoField("rdb_saves"), "2");
}

TEST_F(Persistence, AFailedSnapshotStopsWritesUntilARetrySucceeds) {
  Start();
  disk_->Fail("write temp-dump");
  Run("BGSAVE");
  EXPECT_THAT(Run("SET k v"), StartsWith("-MISCONF"));
  Run("CONFIG SET stop-writes-on-bgsave-error no");
  EXPECT_EQ(Run("SET k v"), "OK");
  Run("CONFIG SET stop-writes-on-bgsave-error yes");
  disk_->SetHook({});
  Advance(5000);
  EXPECT_EQ(Run("SET k v"), "OK");
}

TEST_F(Persistence, OneSnapshotWaitsForAnother) {
  Start();
  Session session = server_->Connect();
  EXPECT_EQ(session.Run("BGSAVE"), "Background saving started");
  EXPECT_THAT(session.Run("SAVE"), HasSubstr("already in progress"));
  EXPECT_THAT(session.Run("BGREWRITEAOF"), HasSubstr("scheduled"));
  server_->Settle();
  EXPECT_EQ(InfoField("aof_rewrites"), "2");
  EXPECT_EQ(InfoField("rdb_saves"), "1");
}

TEST_F(Persistence, TheLogIsRewrittenWhenItHasDoubledAndIsLargeEnough) {
  Start({{"auto-aof-rewrite-min-size", "2000"}, {"rdbcompression", "no"}});
  Run("CONFIG RESETSTAT");
  const auto rewrites_after = [this](size_t bytes) {
    Run("SET k " + std::string(bytes, 'x'));
    Advance(1000);
    return InfoField("aof_rewrites");
  };
  EXPECT_EQ(rewrites_after(1000), "0");
  EXPECT_EQ(rewrites_after(5000), "1");
  EXPECT_EQ(rewrites_after(3000), "1");
  EXPECT_EQ(rewrites_after(3000), "2");
  EXPECT_EQ(disk_->Files().size(), 3);
  EXPECT_EQ(InfoField("aof_current_size"), InfoField("aof_base_size"));
}

TEST_F(Persistence, RewritesThatKeepFailingComeLessOftenAndLoseNothing) {
  Start({{"auto-aof-rewrite-min-size", "1"}, {"save", ""}});
  disk_->SetHook([](std::string_view operation) {
    return operation.ends_with(".base.rdb") ? Error("no room") : Ok();
  });
  for (int i = 0; i < 600; ++i) {
    Run("INCR k");
    Advance(1000);
  }
  EXPECT_EQ(InfoField("aof_last_bgrewrite_status"), "err");
  EXPECT_LT(disk_->Files().size(), 12);
  Start();
  EXPECT_EQ(Run("GET k"), "600");
}

TEST_F(Persistence, ALogThatCannotBeStartedRefusesWritesUntilItCan) {
  Start({{"appendonly", "no"}});
  Run("SET k 1");
  disk_->SetHook([](std::string_view operation) {
    return operation.ends_with(".base.rdb") ? Error("no room") : Ok();
  });
  Run("CONFIG SET appendonly yes");
  for (int i = 0; i < 10; ++i) Advance(5000);
  EXPECT_THAT(Run("INCR k"), StartsWith("-MISCONF"));
  EXPECT_THAT(Run("SHUTDOWN NOSAVE"), StartsWith("-ERR"));
  EXPECT_LE(disk_->Files().size(), 2);
  disk_->SetHook({});
  Advance(5000);
  EXPECT_EQ(Run("INCR k"), "2");
  Start();
  EXPECT_EQ(Run("GET k"), "2");
}

TEST_F(Persistence, AStopSavesAsItIsToldOrElseAsTheSettingsSay) {
  const std::tuple<const char*, const char*, bool> cases[] = {{"60 1", "SHUTDOWN", true},
                                                              {"60 1", "SHUTDOWN NOSAVE", false},
                                                              {"", "SHUTDOWN", false},
                                                              {"", "SHUTDOWN SAVE", true}};
  for (const auto& [points, line, saves] : cases) {
    SetFiles({});
    Start({{"save", points}});
    Run(line);
    EXPECT_TRUE(stopped());
    EXPECT_EQ(disk_->Files().contains("dump.rdb"), saves) << line;
  }
  for (const int signal : {SIGINT, SIGTERM}) {
    SetFiles({});
    Start({{"shutdown-on-sigint", "nosave"}});
    EXPECT_EQ(server_->engine().Stop({.signal = signal}).message(), "");
    EXPECT_EQ(disk_->Files().contains("dump.rdb"), signal == SIGTERM);
  }
}

TEST_F(Persistence, AFailedSaveKeepsTheServerUpUnlessTheLogHasAllOrItIsForced) {
  const std::tuple<const char*, const char*, bool> cases[] = {{"no", "SHUTDOWN", false},
                                                              {"no", "SHUTDOWN FORCE", true},
                                                              {"yes", "SHUTDOWN", true},
                                                              {"yes", "SHUTDOWN SAVE", false}};
  for (const auto& [logged, line, stops] : cases) {
    Start({{"appendonly", logged}});
    disk_->Fail("write temp-dump");
    Run(line);
    EXPECT_EQ(stopped(), stops) << logged << " " << line;
  }
}

TEST_F(Persistence, AStreamsCountersMayPassTheLargestInteger) {
  Start();
  for (const char* line :
       {"XADD s 1 a b", "XSETID s 1 ENTRIESADDED 9223372036854775807", "XADD s 2 a b", "XSETID s 3",
        "XGROUP CREATE s g 0", "XREADGROUP GROUP g c STREAMS s >"}) {
    Run(line);
  }
  const std::string before = Run("XINFO STREAM s") + Run("XINFO GROUPS s");
  Start();
  EXPECT_EQ(Run("XINFO STREAM s") + Run("XINFO GROUPS s"), before);
}

TEST_F(Persistence, AHyperLogLogStaysDenseWhenTheSettingIsLost) {
  Start();
  Run("PFADD sparse a");
  Run("CONFIG SET hll-sparse-max-bytes 0");
  Run("PFADD added a");
  Run("PFMERGE merged sparse");
  Start();
  EXPECT_EQ(Run("STRLEN added"), "12304");
  EXPECT_EQ(Run("STRLEN merged"), "12304");
}

}  // namespace
}  // namespace keybell
