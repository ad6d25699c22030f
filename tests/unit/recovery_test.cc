#include "base/checksum.h"
#include "base/text.h"
#include "storage/batch_line.h"
#include "storage/manifest.h"
#include "support/storage_fixture.h"

namespace keybell {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using Files = std::map<std::string, std::string>;

// As Redis logs them.
std::string Commands(std::initializer_list<std::string_view> lines) {
  std::string bytes;
  for (const std::string_view line : lines) {
    const std::vector<std::string> words = SplitWords(line).value();
    bytes += fmt::format("*{}\r\n", words.size());
    for (const std::string& word : words) bytes += fmt::format("${}\r\n{}\r\n", word.size(), word);
  }
  return bytes;
}

class Recovery : public StorageFixture {
 protected:
  void SetLogOfRedis(const std::string& increment) {
    SetFiles({{kManifest, "file appendonly.aof.1.incr.aof seq 1 type i\n"},
              {kFirstIncrement, increment}});
  }

  // The first increment is `sound`, which sets "a" to 1, and then `torn`.
  void ExpectCut(Files files, const std::string& sound, const std::string& torn) {
    SCOPED_TRACE(testing::PrintToString(torn));
    files[kFirstIncrement] = sound + torn;
    SetFiles(files);
    Start();
    const std::string side = fmt::format("{}.cut-at-{}", kFirstIncrement, sound.size());
    EXPECT_THAT(TakeLog(), AllOf(HasSubstr("torn end"), HasSubstr(side)));
    EXPECT_EQ(disk_->Files()[side], torn);
    Run("SET later 1");
    Start();
    EXPECT_THAT(TakeLog(), Not(HasSubstr("torn")));
    EXPECT_EQ(Run("MGET a b later"), "[1 nil 1]");
  }

  void ExpectEachFlipToBeRefusedOrHarmless() {
    const Contents expected = server_->contents();
    const Files sound = disk_->Files();
    Random random(1);
    for (const auto& [path, bytes] : sound) {
      for (size_t at = 0; at < bytes.size() && !HasFailure(); ++at) {
        Files damaged = sound;
        damaged[path][at] ^= static_cast<char>(path == kManifest ? 1 : 1 << random.Below(8));
        SetFiles(damaged);
        SCOPED_TRACE(fmt::format("{} at {}", path, at));
        const std::string error = TryToStart();
        if (error.empty()) {
          EXPECT_EQ(server_->contents(), expected);
          continue;
        }
        EXPECT_THAT(error, HasSubstr(path));
        EXPECT_THAT(error, testing::ContainsRegex("backup|sound copy|later version"));
        EXPECT_TRUE(path == kManifest || error.find(", offset ") != std::string::npos) << error;
        EXPECT_EQ(disk_->Files(), damaged);
      }
    }
  }

  // Returns the offset of the batch that it damages, which comes after "a" and before "c".
  size_t StopWithADamagedBatch() {
    Start({{"save", ""}});
    Run("SET a 1");
    const size_t offset = disk_->Files()[kFirstIncrement].size();
    Run("SET b 2");
    Run("SET c 3");
    Run("SHUTDOWN");
    std::string bytes = disk_->Files()[kFirstIncrement];
    bytes[bytes.find("SET", offset)] = 'G';
    disk_->Put(kFirstIncrement, bytes);
    return offset;
  }

  // The log has "k" as "old", and the dump as "new".
  void StopWithAnOutdatedLog() {
    Start();
    Run("SET k old");
    Run("CONFIG SET appendonly no");
    Run("SET k new");
    Advance(2000);
    Run("SHUTDOWN");
  }
};

TEST_F(Recovery, ATornOrZeroedBatchIsCutOffAndKept) {
  Start();
  Run("SET a 1");
  const std::string sound = disk_->Files()[kFirstIncrement];
  for (const char* line : {"MULTI", "INCR a", "SET b 2", "EXEC"}) Run(line);
  const Files files = disk_->Files();
  const std::string batch = files.at(kFirstIncrement).substr(sound.size());
  for (size_t size = 1; size < batch.size() && !HasFailure(); size += 3) {
    ExpectCut(files, sound, batch.substr(0, size));
    ExpectCut(files, sound, batch.substr(0, size) + std::string(batch.size() - size, '\0'));
    ExpectCut(files, sound, std::string(size, '\0') + batch.substr(size));
  }
}

TEST_F(Recovery, TheTornEndOfARedisLogIsCutBackToBeforeItsOpenTransaction) {
  const std::string sound = Commands({"SELECT 0", "SET a 1"}) + "#TS:1800000000\r\n";
  const std::string unit = Commands({"MULTI", "INCR a", "SET b 2", "EXEC"});
  SetLogOfRedis("");
  const Files files = disk_->Files();
  for (size_t size = 0; size < unit.size() && !HasFailure(); ++size) {
    if (size > 0) ExpectCut(files, sound, unit.substr(0, size));
    ExpectCut(files, sound, unit.substr(0, size) + std::string(200, '\0'));
  }
}

TEST_F(Recovery, AValueThatLooksLikeALineOfTheLogSaysNothingOfIt) {
  Start();
  Run("SET a 1");
  const std::string sound = disk_->Files()[kFirstIncrement];
  server_->Connect().RunWords({"SET", "b", BatchLine{99999, 0, 0, 99999}.Format()});
  server_->EndTurn();
  const Files files = disk_->Files();
  const std::string batch = files.at(kFirstIncrement).substr(sound.size());
  ExpectCut(files, sound, batch.substr(0, batch.size() - 1));
}

TEST_F(Recovery, ATornEndStopsStartUpIfTheSettingsSaySo) {
  SetLogOfRedis(Commands({"SET a 1"}) + "*3\r\n$3");
  const Files before = disk_->Files();
  EXPECT_THAT(TryToStart({{"aof-load-truncated", "no"}}),
              AllOf(HasSubstr("torn"), HasSubstr("offset 27"), HasSubstr("--repair")));
  EXPECT_EQ(disk_->Files(), before);
}

TEST_F(Recovery, DamageInsideARedisLogStopsStartUp) {
  for (const std::string& damage : {std::string("junk"), std::string(20, '\0'),
                                    std::string("*2\r\n$3\r\nDEL\r\nx1\r\na\r\n")}) {
    SetLogOfRedis(Commands({"SET a 1"}) + damage +
                  Commands({"SET b 2", "SET c 3", "SET d 4", "SET e 5"}));
    EXPECT_THAT(TryToStart(), AllOf(HasSubstr("damaged"), HasSubstr("offset 27")));
  }
}

TEST_F(Recovery, ALogCannotControlTheServer) {
  for (const char* line : {"SHUTDOWN", "CONFIG SET save 1", "NOSUCH x", "SELECT 99", "SET k"}) {
    SetLogOfRedis(Commands({line}));
    EXPECT_THAT(TryToStart(), HasSubstr("cannot replay")) << line;
  }
}

TEST_F(Recovery, ABatchHoldsOnlyWholeTransactions) {
  const std::string commands = Commands({"SET a 1", "MULTI", "SET b 2"});
  SetLogOfRedis(BatchLine{0, commands.size(), Crc64(commands), 0}.Format() + commands);
  EXPECT_THAT(TryToStart(), HasSubstr("ends inside a transaction"));
}

TEST_F(Recovery, AFlippedBitInTheLogIsRefusedOrHarmless) {
  Start();
  Run("RPUSH l a b");
  Run("BGREWRITEAOF");
  for (const char* line : {"SET k 1", "MULTI", "INCR k", "LPOP l", "EXEC", "SHUTDOWN"}) Run(line);
  ExpectEachFlipToBeRefusedOrHarmless();
}

TEST_F(Recovery, AFlippedBitNeverBringsBackAnOutdatedLog) {
  StopWithAnOutdatedLog();
  ExpectEachFlipToBeRefusedOrHarmless();
}

TEST_F(Recovery, AMissingFileStopsStartUp) {
  Start();
  Run("SET k v");
  const Files whole = disk_->Files();
  for (const auto& [path, bytes] : whole) {
    Files files = whole;
    files.erase(path);
    SetFiles(files);
    EXPECT_THAT(TryToStart(), HasSubstr(path + " is missing"));
    EXPECT_EQ(disk_->Files(), files);
  }
}

TEST_F(Recovery, CheckNamesTheDamageAndRepairCutsThere) {
  const size_t offset = StopWithADamagedBatch();
  const Files damaged = disk_->Files();
  EXPECT_THAT(Replace().Check(false),
              AllOf(HasSubstr(fmt::format("{}, offset {}", kFirstIncrement, offset)),
                    HasSubstr("leaving 1 keys")));
  EXPECT_EQ(disk_->Files(), damaged);

  EXPECT_EQ(Replace().Check(true), "");
  EXPECT_EQ(disk_->Files()[fmt::format("{}.cut-at-{}", kFirstIncrement, offset)],
            damaged.at(kFirstIncrement).substr(offset));
  EXPECT_EQ(Replace().Check(false), "");
  EXPECT_THAT(TakeLog(), HasSubstr("The log is sound: 1 keys"));
  Start();
  EXPECT_EQ(Run("MGET a b c"), "[1 nil nil]");
}

TEST_F(Recovery, CheckFailsOnADamagedDumpAndOnAnEmptyFolder) {
  EXPECT_THAT(Replace().Check(false), HasSubstr("neither"));
  Start();
  Run("SAVE");
  std::string dump = disk_->Files()["dump.rdb"];
  dump.back() ^= 1;
  disk_->Put("dump.rdb", dump);
  EXPECT_THAT(Replace().Check(true), AllOf(HasSubstr("dump.rdb"), HasSubstr("checksum")));
}

TEST_F(Recovery, RepairDoesNotBringBackAnOutdatedLog) {
  StopWithAnOutdatedLog();
  std::string bytes = disk_->Files()[kFirstIncrement];
  bytes[bytes.find("old")] = 'x';
  disk_->Put(kFirstIncrement, bytes);
  EXPECT_EQ(Replace().Check(true), "");
  Start();
  EXPECT_EQ(Run("GET k"), "new");
}

TEST_F(Recovery, OtherNamesNeverHideNewerData) {
  Start();
  Run("SET k 1");
  EXPECT_THAT(TryToStart({{"appenddirname", "other"}}), HasSubstr("set appenddirname"));
  Start();
  Run("SAVE");
  EXPECT_THAT(TryToStart({{"appenddirname", "other"}}), HasSubstr("set appenddirname"));
  EXPECT_THAT(TryToStart({{"appendfilename", "other.aof"}}), HasSubstr("appendfilename"));

  StopWithAnOutdatedLog();
  EXPECT_THAT(TryToStart({{"dbfilename", "other.rdb"}}), HasSubstr("set dbfilename"));
  Start();
  EXPECT_EQ(Run("GET k"), "new");
}

TEST_F(Recovery, ADumpThatRedisIgnoredIsKept) {
  for (const bool had_log : {true, false}) {
    SetFiles({});
    if (had_log) {
      StopWithAnOutdatedLog();
    } else {
      Start({{"appendonly", "no"}});
      Run("SAVE");
      disk_->Put(kManifest, "file appendonly.aof.1.incr.aof seq 1 type i\n");
    }
    Files before = disk_->Files();
    disk_->Put(kFirstIncrement, before[kFirstIncrement] + Commands({"SET theirs 1"}));
    for (int start = 0; start < 2; ++start) {
      Start();
      EXPECT_EQ(Run("GET theirs"), "1");
      Run("SAVE");
    }
    EXPECT_EQ(disk_->Files()["dump.rdb.kept"], before["dump.rdb"]);
    EXPECT_FALSE(disk_->Files().contains("dump.rdb.kept-2"));
  }
}

TEST_F(Recovery, CopiesBesideTheDataAreLeftAlone) {
  Start();
  Run("SET k v");
  Run("SHUTDOWN");
  Advance(2000);
  for (const auto& [path, bytes] : disk_->Files()) disk_->Put("copy-of-" + path, bytes);
  Start();
  EXPECT_EQ(Run("GET k"), "v");
}

TEST_F(Recovery, WhatACrashLeftOverGoesWithTheNextRewrite) {
  Start();
  const size_t files = disk_->Files().size();
  for (const char* name : {"temp-appendonly.aof.7.base.rdb", "appendonly.aof.8.incr.aof"}) {
    disk_->Put(std::string("appendonlydir/") + name, "left");
  }
  Run("BGREWRITEAOF");
  EXPECT_EQ(disk_->Files().size(), files);
}

TEST_F(Recovery, ClientsAreToldToWaitAndTheLogShowsProgress) {
  Start();
  Run("SETRANGE k 1000000 x");
  Run("CONFIG SET rdbcompression no");
  Run("BGREWRITEAOF");
  StoredServer& server = Replace();
  server.set_tick(kMicrosPerSecond / 4);
  Session early = server.Connect();
  int turns = 0;
  ASSERT_EQ(server.Start([&] {
    ++turns;
    EXPECT_THAT(early.Run("GET k"), testing::StartsWith("-LOADING"));
    EXPECT_THAT(early.Run("INFO"), AllOf(HasSubstr("loading:1"), HasSubstr("loading_eta_seconds")));
  }),
            "");
  EXPECT_GT(turns, 0);
  EXPECT_THAT(TakeLog(), testing::ContainsRegex("Loading: [0-9]+% of .* s left"));
  EXPECT_EQ(early.Run("STRLEN k"), "1000001");
  EXPECT_EQ(InfoField("loading"), "0");
}

TEST_F(Recovery, LoadingRaisesNoEventsAndOverdueKeysExpireOnceAfterIt) {
  for (const char* logged : {"yes", "no"}) {
    SetFiles({});
    Start({{"appendonly", logged}});
    const int64_t soon = clock_.wall / kMicrosPerMilli + 100;
    Run(fmt::format("SET order 1 PXAT {}", soon));
    Run("INCR order");
    Run("HSET h f v g w");
    Run(fmt::format("HPEXPIREAT h {} FIELDS 1 f", soon + 1));
    Run("SHUTDOWN");
    Advance(1000);

    for (const char* expected : {"[pmessage __keyspace* __keyspace@0__:order expired] | "
                                 "[pmessage __keyspace* __keyspace@0__:h hexpired]",
                                 ""}) {
      StoredServer& server = Replace({{"notify-keyspace-events", "KA"}});
      server.set_tick(10 * kMicrosPerMilli);
      Session listener = server.Connect();
      listener.Run("PSUBSCRIBE __keyspace*");
      ASSERT_EQ(server.Start(), "");
      EXPECT_EQ(listener.Received(), "");
      server.set_tick(0);
      server.Settle();
      EXPECT_EQ(listener.Received(), expected);
      EXPECT_EQ(Run("HKEYS h"), "[g]");
    }
  }
}

TEST(Manifests, AreReadAsRedisWritesThem) {
  const auto manifest = Manifest::Parse(
      "# a comment\n"
      "file old.1.base.rdb seq 1 type h\n"
      "file \"my log.2.base.rdb\" seq 2 type b\r\n"
      "\n"
      "seq 4 type i file a.4.incr.aof startoffset 10\n"
      "file a.5.incr.aof seq 5 type i");
  ASSERT_EQ(manifest.message(), "");
  EXPECT_THAT(manifest->names(), ElementsAre("my log.2.base.rdb", "a.4.incr.aof", "a.5.incr.aof"));
  EXPECT_EQ(Manifest::Parse(manifest->Format())->names(), manifest->names());
  EXPECT_EQ(manifest->NextIncrement("a").name, "a.6.incr.aof");
  EXPECT_EQ(manifest->NextBase("my log").name, "my log.3.base.rdb");
}

TEST(Manifests, AnErrorGivesTheLineAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "empty"},
      {"file a seq", "line 1: expected pairs"},
      {"file a seq x type i", "expected a file and a seq"},
      {"file ../a seq 1 type i", "in the manifest's folder"},
      {"file a seq 1 type q", "unknown type"},
      {"file a seq 1 type b\nfile b seq 2 type b", "line 2: a second base"},
      {"file a seq 2 type i\nfile b seq 2 type i", "out of order"},
      {"file a seq 1 type i\nfile a seq 2 type i", "twice"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(std::string(Manifest::Parse(text).message()), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace keybell
