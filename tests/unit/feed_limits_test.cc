#include <set>

#include "base/memory.h"
#include "support/feed_fixture.h"

namespace keybell {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

class FeedLimits : public FeedFixture {
 protected:
  // Returns how many writes it took.
  int Fill(std::string_view suffix = "") {
    int count = 0;
    while (Run(fmt::format("SET k{} value {}", count, suffix)) == "OK" && count < 10000) ++count;
    return count;
  }
  void Write(int count) {
    for (int i = 0; i < count; ++i) ASSERT_EQ(Run(fmt::format("SET k{} value", i)), "OK");
  }
  // Reads all for the group, and acknowledges from the record at `first` on.
  void Work(std::string_view group, size_t first = 0) {
    Run(fmt::format("XREADGROUP GROUP {} c STREAMS f >", group));
    const std::vector<FeedRecord> records = Records();
    for (size_t i = first; i < records.size(); ++i) {
      Run(fmt::format("XACK f {} {}", group, records[i].id));
    }
  }
  std::string Exec(std::initializer_list<std::string> lines) {
    Run("MULTI");
    for (const std::string& line : lines) EXPECT_EQ(Run(line), "QUEUED");
    return Run("EXEC");
  }
};

TEST_F(FeedLimits, AWriteTrimsOnlyAPartOfALargeExcess) {
  Create("VALUES NEW");
  for (int i = 0; i < 20000; ++i) Run("SET k " + std::string(100, 'v'));
  Run("FEED.CREATE f VALUES NEW MAXBYTES 10kb REPLACE");
  Run("SET k v");
  EXPECT_THAT(std::stoi(Run("XLEN f")), AllOf(testing::Gt(10000), testing::Lt(20000)));
  Advance(1000);
  EXPECT_LT(std::stoi(Run("XLEN f")), 100);
}

TEST_F(FeedLimits, AFullFeedRefusesWritesBeforeTheyChangeAnything) {
  Create("MATCH k* CHANNEL news MAXBYTES 2kb GROUP dead GROUP live");
  const int written = Fill();
  Work("live");
  EXPECT_THAT(Run("MSET free 1 k0 other"),
              AllOf(StartsWith("-FEEDFULL feed \"f\" is full: group \"dead\""),
                    HasSubstr("XGROUP DESTROY"), HasSubstr("ONFULL DROP")));
  EXPECT_THAT(Run("PUBLISH news x"), StartsWith("-FEEDFULL"));
  EXPECT_THAT(Exec({"SET free 1", "INCR k"}), StartsWith("-FEEDFULL"));
  Run("SELECT 1");
  EXPECT_THAT(Exec({"SET k 1", "SELECT 0", "INCR k"}), StartsWith("-FEEDFULL"));
  EXPECT_EQ(Run("SET k 1"), "OK");
  EXPECT_THAT(Run("MOVE k 0"), StartsWith("-FEEDFULL"));
  Run("SELECT 0");
  EXPECT_EQ(Run("MGET free k0"), "[nil value]");
  EXPECT_EQ(Figure("length"), written);
  EXPECT_EQ(Figure("full"), 1);
  EXPECT_EQ(Figure("rejected"), 6);

  EXPECT_EQ(Run("SET free 1"), "OK");
  EXPECT_EQ(Run("XGROUP DESTROY f dead"), "1");
  EXPECT_EQ(Run("SET k0 other"), "OK");
  EXPECT_EQ(Figure("dropped"), 0);
}

TEST_F(FeedLimits, ANewBoundHoldsForTheNextWrite) {
  Create("GROUP g");
  Write(100);
  Create("MAXBYTES 100 REPLACE");
  EXPECT_THAT(Run("SET k v"), StartsWith("-FEEDFULL"));
  Create("MAXBYTES 1mb REPLACE");
  EXPECT_EQ(Run("SET k v"), "OK");
}

TEST_F(FeedLimits, ExpiryDeletionAndFlushesGoOnWhenFull) {
  Create("MAXBYTES 2kb GROUP g");
  Run("SET timed v PX 5");
  Fill();
  EXPECT_THAT(RecordsFor("GETDEL k0"), ElementsAre("del key=k0 type=string"));
  Advance(6);
  EXPECT_THAT(Take(), ElementsAre(StartsWith("expired key=timed")));
  EXPECT_THAT(RecordsFor("FLUSHDB"), ElementsAre("flushdb"));
  EXPECT_EQ(Figure("first-seq"), 1);
}

TEST_F(FeedLimits, AFullFeedOfExpiriesRefusesOnlyNewDeadlines) {
  Create("MATCH k* EVENT expired MAXBYTES 1kb GROUP g");
  Fill("PXAT 1");
  Run("SET free v EX 100");
  for (const char* line :
       {"SET k v EX 9", "SETEX k 9 v", "EXPIRE k 9", "GETEX k PX 9", "RENAME free k"}) {
    EXPECT_THAT(Run(line), StartsWith("-FEEDFULL")) << line;
  }
  for (const char* line : {"SET k ex", "SET k v KEEPTTL", "PERSIST k", "RENAME k paid"}) {
    EXPECT_THAT(Run(line), Not(StartsWith("-"))) << line;
  }
}

TEST_F(FeedLimits, WorkersCanAlwaysDrainAFullFeed) {
  Create("MAXBYTES 2kb GROUP g");
  Run("FEED.CREATE second MAXBYTES 2kb GROUP g");
  Fill();
  Run("XREADGROUP GROUP g c STREAMS f >");
  EXPECT_THAT(Exec({"SET effect 1", "XACK f g 1-1"}), StartsWith("-FEEDFULL"));
  EXPECT_EQ(Exec({"SET effect 1", "XACK f g " + Records().front().id}), "[OK 1]");
  Work("g");
  EXPECT_EQ(Figure("full"), 0);
  EXPECT_THAT(Run("SET k v"), StartsWith("-FEEDFULL feed \"second\""));
  EXPECT_EQ(Run("FEED.CREATE second MAXBYTES 1mb REPLACE"), "OK");
  EXPECT_EQ(Run("SET k v"), "OK");
}

TEST_F(FeedLimits, AScriptThatHasWrittenRunsToItsEnd) {
  Create("MATCH k* MAXBYTES 2kb GROUP g");
  const std::string script = R"(EVAL "for i = 1, 100 do redis.call('INCR', 'k') end" 0)";
  EXPECT_EQ(Run(script), "nil");
  EXPECT_THAT(Run(script), StartsWith("-FEEDFULL"));
  EXPECT_EQ(Run("GET k"), "100");
  EXPECT_THAT(Run(R"e(EVAL "redis.call('DEL', 'f')" 0)e"), HasSubstr("is a feed"));
  EXPECT_EQ(Figure("length"), 100);
}

TEST_F(FeedLimits, AScriptIsWholeAfterItsMessageAndInItsTransaction) {
  Create("CHANNEL news MATCH k* MAXBYTES 10 GROUP g");
  EXPECT_EQ(Run(R"e(EVAL "redis.call('PUBLISH', 'news', 'x') return redis.call('INCR', 'k')" 0)e"),
            "1");
  const std::string script = R"e(EVAL "return redis.call('INCR', KEYS[1])" )e";
  EXPECT_THAT(Exec({"SET free 1", script + "1 k"}), StartsWith("-FEEDFULL"));
  EXPECT_EQ(Run("EXISTS free"), "0");
  EXPECT_EQ(Exec({script + "2 k f"}), "[2]");
}

TEST_F(FeedLimits, ATransactionThatFillsAFeedRunsWhole) {
  Create("MATCH k* MAXBYTES 10 GROUP g");
  const std::string script = R"e(EVAL "return redis.call('INCR', KEYS[1])" 1 k)e";
  EXPECT_EQ(Exec({"INCR k", script, script, "INCR k"}), "[1 2 3 4]");
  EXPECT_THAT(Exec({script}), StartsWith("-FEEDFULL"));
  EXPECT_THAT(Run(script), StartsWith("-FEEDFULL"));
}

TEST_F(FeedLimits, ALargeRecordThatNobodyNeedsFillsNothing) {
  Create("CHANNEL news MAXBYTES 1kb GROUP g");
  Run("PUBLISH news small");
  Run("PUBLISH news " + std::string(2000, 'x'));
  EXPECT_EQ(Figure("full"), 1);
  Work("g", 1);
  EXPECT_EQ(Run("PUBLISH news next"), "0");
  EXPECT_EQ(Figure("length"), 2);
}

TEST_F(FeedLimits, DropCountsWhatAGroupStillNeeded) {
  Create("MAXBYTES 2kb ONFULL DROP GROUP g");
  Write(20);
  Work("g");
  Write(500);
  EXPECT_LE(Figure("bytes"), 2048);
  EXPECT_EQ(Figure("dropped"), 500 - Figure("length"));
  EXPECT_EQ(Figure("lag"), Figure("length"));
  EXPECT_THAT(Run("XREADGROUP GROUP g c COUNT 1 STREAMS f >"),
              HasSubstr(fmt::format("seq {} ", 21 + Figure("dropped"))));
}

TEST_F(FeedLimits, AFeedThatDropsIsNeverCalledFull) {
  Create("VALUES NEW MAXBYTES 2kb ONFULL DROP GROUP g");
  Run("SET k " + std::string(5000, 'v'));
  EXPECT_GT(Figure("bytes"), 2048);
  EXPECT_EQ(Figure("full"), 0);
  EXPECT_EQ(InfoField("feeds_full"), "0");
}

TEST_F(FeedLimits, RecordsStayUntilTheyAreOldAndUnneeded) {
  Create("RETAIN 60 GROUP fast GROUP slow");
  Write(3);
  Work("fast");
  Advance(61'000);
  EXPECT_THAT(Records(), SizeIs(3));
  EXPECT_THAT(Run("FEED.INFO f"),
              HasSubstr("name slow lag 3 pending 0 oldest-unacknowledged-ms 61000"));
  Write(1);
  Work("fast");
  Work("slow");
  Advance(59'000);
  EXPECT_EQ(Figure("first-seq"), 4);
  Advance(2'000);
  EXPECT_THAT(Records(), IsEmpty());
  EXPECT_THAT(RecordsFor("SET k v"), SizeIs(1));
  EXPECT_EQ(Figure("last-seq"), 5);
}

TEST_F(FeedLimits, AStuckRecordIsKeptAndFillsNothing) {
  Create("MAXBYTES 4kb GROUP g");
  Write(1);
  const std::string stuck = Records().front().id;
  for (int round = 0; round < 40; ++round) {
    Write(20);
    Work("g", 1);
  }
  EXPECT_EQ(Figure("first-seq"), 1);
  EXPECT_LE(Figure("bytes"), 4096);
  EXPECT_LE(std::stoll(Run("MEMORY USAGE f")), 24 * 1024);
  EXPECT_THAT(Run("XAUTOCLAIM f g rescuer 0 0"), HasSubstr("seq 1 event set"));
  EXPECT_THAT(Run("XREAD STREAMS f " + stuck), StartsWith("-FEEDGAP"));
  Run("XACK f g " + stuck);
  Write(20);
  EXPECT_EQ(Figure("first-seq"), Figure("last-seq") - Figure("length") + 1);
}

TEST_F(FeedLimits, AReaderWhosePlaceIsGoneIsTold) {
  Create("RETAIN 1");
  Write(2);
  const std::vector<FeedRecord> trimmed = Records();
  Advance(2000);
  Write(1);
  const std::string present = Records().front().id;
  EXPECT_THAT(Run("XREAD STREAMS f " + trimmed[0].id),
              AllOf(StartsWith("-FEEDGAP"), EndsWith("Go on from " + trimmed[1].id)));
  EXPECT_THAT(Run("XREAD BLOCK 0 STREAMS f 1900000000000-0"), EndsWith("Go on from " + present));
  for (const std::string& place : {trimmed[1].id, {"0"}, {"0-0"}, {"+"}, {"1700000000000"}}) {
    EXPECT_THAT(Run("XREAD STREAMS f " + place), HasSubstr("seq 3 ")) << place;
  }
  EXPECT_EQ(Run("XREAD STREAMS f " + present), "nil");

  Advance(2000);
  Session reader = Connect();
  EXPECT_EQ(reader.Run("XREAD BLOCK 0 STREAMS f $"), "");
  Write(1);
  EXPECT_THAT(reader.Received(), HasSubstr("seq 4 "));
}

TEST_F(FeedLimits, SoIsOneThatWaitsForTheFirstRecord) {
  Create("MAXBYTES 10");
  Session from_now = Connect();
  Session from_anywhere = Connect();
  EXPECT_EQ(from_now.Run("XREAD BLOCK 0 STREAMS f $"), "");
  EXPECT_EQ(from_anywhere.Run("XREAD BLOCK 0 STREAMS f 0-0"), "");
  Run("MSET a 1 b 2 c 3");
  EXPECT_THAT(from_now.Received(), StartsWith("-FEEDGAP"));
  EXPECT_THAT(from_anywhere.Received(), HasSubstr("seq 3 "));
}

// Whatever readers do, a needed record stays, and the feed is full only of needed ones.
TEST_F(FeedLimits, TrimmingFollowsWhatGroupsNeed) {
  Create("MAXBYTES 3kb RETAIN 20 GROUP g0 GROUP g1");
  Random random(7);
  std::set<std::string> needed[2];
  int refusals = 0;
  for (int step = 0; step < 3000 && !HasFailure(); ++step) {
    const uint64_t group = random.Below(2);
    const uint64_t choice = random.Below(20);
    if (choice < 6 && Run("SET k v") == "OK") {
      for (auto& ids : needed) ids.insert(Records().back().id);
    } else if (choice < 6) {
      ++refusals;
      for (const auto& [id, fields] : Records()) {
        EXPECT_TRUE(needed[0].contains(id) || needed[1].contains(id) || id == Records().back().id);
      }
    } else if (choice < 9) {
      Run(fmt::format("XREADGROUP GROUP g{} c COUNT {} STREAMS f >", group, 1 + random.Below(9)));
    } else if (choice == 9) {
      Advance(static_cast<int64_t>(random.Below(1500)));
    } else if (!needed[group].empty()) {
      const auto id = std::next(needed[group].begin(), random.Below(needed[group].size()));
      if (Run(fmt::format("XACK f g{} {}", group, *id)) == "1") needed[group].erase(id);
    }
    if (step % 10 != 0) continue;
    std::set<std::string> present;
    for (const auto& [id, fields] : Records()) present.insert(id);
    for (const auto& ids : needed) EXPECT_TRUE(std::ranges::includes(present, ids));
    EXPECT_EQ(Figure("lag") + Figure("pending"), needed[0].size());
  }
  EXPECT_GT(refusals, 0);
  EXPECT_GT(Figure("last-seq"), 4 * Figure("length"));
}

class FeedEviction : public FeedLimits, public testing::WithParamInterface<const char*> {
 protected:
  std::string SetLarge(const std::string& key) {
    return writer_.RunWords({"SET", key, std::string(64 * kKiB, 'v'), "EX", "1000"});
  }
  void Limit() {
    Configure("maxmemory-policy", GetParam());
    Configure("maxmemory", std::to_string(DataMemory() + 2 * kMiB));
  }
  static bool Evicts() { return GetParam() != std::string_view("noeviction"); }

  Session writer_ = Connect();
};

TEST_P(FeedEviction, SparesTheFeedAndKeysWhoseExpiryItAwaits) {
  Create("MATCH order:* EVENT expired");
  Run("FEED.CREATE evictions MATCH cache:* EVENT evicted");
  Limit();
  for (int i = 0; i < 5; ++i) ASSERT_EQ(SetLarge(fmt::format("order:{}", i)), "OK");
  for (int i = 0; i < 100; ++i) SetLarge(fmt::format("cache:{}", i));
  EXPECT_EQ(Figure("length", "evictions"), std::stoll(InfoField("evicted_keys")));
  EXPECT_EQ(Figure("length", "evictions") > 0, Evicts());

  int orders = 5;
  while (SetLarge(fmt::format("order:{}", orders)) == "OK" && orders < 100) ++orders;
  EXPECT_LT(orders, 100);
  Advance(1'000'001);
  EXPECT_THAT(Records(), SizeIs(orders));
}

TEST_P(FeedEviction, FindsOtherKeysBeyondManyThatMustStay) {
  Create("MATCH order:* EVENT expired");
  for (int i = 0; i < 5000; ++i) Run(fmt::format("SET order:{} v EX 900", i));
  Limit();
  for (int i = 0; i < 25; ++i) ASSERT_EQ(SetLarge(fmt::format("cache:{}", i)), "OK");
  int stored = 0;
  for (int i = 25; i < 100; ++i) stored += SetLarge(fmt::format("cache:{}", i)) == "OK" ? 1 : 0;
  EXPECT_EQ(stored > 25, Evicts()) << stored;
}

TEST_P(FeedEviction, PassesOverKeysWhoseEvictionAFullFeedWouldRecord) {
  Create("EVENT evicted MAXBYTES 200 GROUP g");
  Limit();
  std::string reply;
  for (int i = 0; i < 100; ++i) reply = SetLarge(fmt::format("cache:{}", i));
  EXPECT_THAT(reply, StartsWith("-OOM"));
  EXPECT_EQ(Figure("full"), Evicts());
  EXPECT_LE(Figure("bytes"), 200 + 50) << "no more than one record past the bound";
  Work("g");
  EXPECT_EQ(SetLarge("cache:last") == "OK", Evicts());
}

TEST_P(FeedEviction, WantOfMemoryDoesNotKeepWorkersFromDrainingAFullFeed) {
  Create("EVENT evicted EVENT del MAXBYTES 1 GROUP g");
  Run("FEED.CREATE messages CHANNEL news MAXBYTES 1mb");
  for (int i = 0; i < 4; ++i) Run(fmt::format("SET k{} v", i));
  Run("DEL k0 k1 k2 k3");
  Run("XREADGROUP GROUP g c STREAMS f >");
  const std::vector<FeedRecord> records = Records();
  ASSERT_THAT(records, SizeIs(4));
  Limit();
  Configure("maxmemory", "1");
  EXPECT_THAT(Run("SET done 1"), StartsWith("-OOM"));
  EXPECT_EQ(Run("SET done 1").find("Feed \"f\" is full") != std::string::npos, Evicts());
  EXPECT_THAT(Exec({"SET done 1"}), HasSubstr("OOM"));

  EXPECT_EQ(Exec({"SET done 1", "XACK f g " + records[0].id}), "[OK 1]");
  const char* script = "redis.call('INCR', 'done') return redis.call('XACK', 'f', 'g', ARGV[1])";
  EXPECT_EQ(Exec({fmt::format(R"(EVAL "{}" 1 f {})", script, records[1].id)}), "[1]");
  EXPECT_EQ(Exec({"SETBIT seen 5000000 1", "PUBLISH news x", "XACK f g " + records[2].id}),
            "[0 0 1]");

  EXPECT_THAT(Exec({R"-(EVAL "return redis.call('INCR', 'done')" 0)-"}), HasSubstr("OOM"));
  EXPECT_THAT(Exec({"PUBLISH news x"}), HasSubstr("OOM"));
  EXPECT_THAT(Run(R"-(EVAL "return redis.call('PUBLISH', 'news', 'x')" 0)-"), HasSubstr("OOM"));
}

TEST_P(FeedEviction, EvictingIntoAFeedStillFreesMemory) {
  Create("EVENT evicted VALUES OLD MAXBYTES 300kb");
  Limit();
  for (int i = 0; i < 100; ++i) SetLarge(fmt::format("cache:{}", i));
  EXPECT_GT(std::stoll(Run("DBSIZE")), 15);
  EXPECT_LE(Figure("bytes"), 300 * 1024);
}

INSTANTIATE_TEST_SUITE_P(Policies, FeedEviction,
                         testing::Values("noeviction", "allkeys-lru", "allkeys-lfu", "allkeys-lrm",
                                         "allkeys-random", "volatile-lru", "volatile-lfu",
                                         "volatile-lrm", "volatile-random", "volatile-ttl"));

TEST_F(FeedLimits, TheDefaultBoundFollowsMaxmemory) {
  Create("");
  EXPECT_EQ(Figure("maxbytes"), 256 * kMiB);
  Configure("maxmemory", "1000mb");
  EXPECT_EQ(Figure("maxbytes"), 100 * kMiB);
}

}  // namespace
}  // namespace keybell
