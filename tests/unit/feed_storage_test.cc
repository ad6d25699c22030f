#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "storage/storage.h"
#include "support/feed_text.h"
#include "support/storage_fixture.h"

namespace keybell {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;

class StoredFeed : public StorageFixture {
 protected:
  // What a new connection has of its reply after a turn in which the disk does nothing.
  std::string WithoutSync(std::string_view line) {
    server_->log_worker().set_pace(0);
    Session& session = sessions_.emplace_back(server_->Connect());
    session.SendLine(line);
    server_->EndTurn();
    return session.Received();
  }
  // But for the size, which depends on how records share blocks.
  std::string State() {
    std::string info = Run("FEED.INFO f");
    info.erase(info.find(" bytes "), WordAfter("bytes", info).size() + 7);
    return info + Run("XRANGE f - +") + Run("XPENDING f g");
  }

  std::vector<Session> sessions_;
};

TEST_F(StoredFeed, OnlyWhatTouchesUnsyncedChangesWaitsForTheDisk) {
  Start();
  Run("FEED.CREATE f MATCH order:* CHANNEL news EVENT expired GROUP g");
  Run("SET order:old v");
  for (const char* line : {"SET order:1 v", "GET order:1", "SET order:1 w NX", "PUBLISH news x",
                           "XRANGE f - +", "XREADGROUP GROUP g c STREAMS f >", "FEED.INFO f",
                           "SCAN 0", R"e(EVAL "return redis.call('GET', 'order:1')" 0)e"}) {
    EXPECT_EQ(WithoutSync(line), "") << line;
  }
  const size_t waiting = sessions_.size();
  for (const char* line :
       {"SET other v", "GET other", "GET order:old", "PUBLISH sport x", "PING"}) {
    EXPECT_NE(WithoutSync(line), "") << line;
  }
  server_->Settle();
  for (size_t i = 0; i < waiting; ++i) EXPECT_NE(sessions_[i].Received(), "");
  EXPECT_EQ(WithoutSync("GET order:1"), "v");

  Run("CONFIG SET appendfsync everysec");
  EXPECT_EQ(WithoutSync("SET order:2 v"), "OK");
  EXPECT_EQ(WordAfter("durable", Run("FEED.INFO f")), "0");
}

TEST_F(StoredFeed, AClientThatHasFinishedDoesNotWaitForAStuckDiskForEver) {
  Start();
  Run("FEED.CREATE f");
  WithoutSync("SET k v");
  WithoutSync("GET k");
  sessions_.front().SendLine("QUIT");
  const auto wait = [this](int seconds) {
    for (int turn = 0; turn < 2 * seconds; ++turn) {
      clock_.steady += kMicrosPerSecond / 2;
      server_->EndTurn();
    }
  };
  wait(5);
  EXPECT_EQ(sessions_.front().client().state, Client::State::kFinishing);
  wait(10);
  EXPECT_EQ(sessions_.front().client().state, Client::State::kDropped);
  server_->Settle();
  EXPECT_EQ(sessions_.back().Received(), "v");
}

TEST_F(StoredFeed, ComesBackAsItWasFromTheLogAndFromASnapshot) {
  Start();
  Run(R"(FEED.CREATE f MATCH "k\r\n\x00 *" MATCH k* EXCLUDE kx VALUES BOTH MAXBYTES 2kb GROUP g)");
  Run("FEED.CREATE gone");
  Run("FEED.DROP gone");
  for (int i = 0; i < 150; ++i) {
    Run(fmt::format("SET k {}", i));
    Run("XREADGROUP GROUP g c STREAMS f >");
    if (i % 40 != 0) Run("XACK f g " + RecordsOf(server_->engine(), "f").back().id);
    if (i == 100) Run("FLUSHALL");
  }
  const std::string before = State();
  EXPECT_NE(WordAfter("last-trimmed-id", before), "0-0");
  Start();
  EXPECT_EQ(State(), before);
  Run("BGREWRITEAOF");
  Start();
  EXPECT_EQ(State(), before);
  EXPECT_EQ(Run("FEED.LIST"), "[f]");
}

TEST_F(StoredFeed, ACopyDoesNotGainTheRecordOfItsOwnMaking) {
  Start();
  Run("FEED.CREATE f");
  Run("SET k 1");
  Run("COPY f copy");
  Run("XADD copy * note x");
  const std::string before = Run("XRANGE copy - +") + Run("XRANGE f - +");
  Start();
  EXPECT_EQ(Run("XLEN copy"), "2");
  EXPECT_EQ(Run("XRANGE copy - +") + Run("XRANGE f - +"), before);
}

TEST_F(StoredFeed, ARecordThatIsDroppedByTheReadThatDeliversItStaysPending) {
  Start();
  Run("XGROUP CREATE covered g 0 MKSTREAM");
  Run("FEED.CREATE f MAXBYTES 1 ONFULL DROP GROUP g");
  Run("SET k 1");
  Run("XREADGROUP GROUP g c STREAMS f covered > >");
  const std::string before = State();
  Start();
  EXPECT_THAT(Run("XPENDING f g"), StartsWith("[1 "));
  EXPECT_EQ(State(), before);
}

TEST_F(StoredFeed, ARecordedMessageCountsTowardSavePoints) {
  Start();
  Run("FEED.CREATE f CHANNEL news");
  Run("SAVE");
  Run("PUBLISH sport x");
  Run("PUBLISH news x");
  EXPECT_EQ(InfoFieldOf(server_->engine(), "rdb_changes_since_last_save"), "1");
}

TEST_F(StoredFeed, IsStillFullAfterARestart) {
  Start();
  Run("FEED.CREATE f MAXBYTES 1 GROUP g");
  Run("SET k 1");
  Start();
  EXPECT_THAT(Run("SET k 2"), StartsWith("-FEEDFULL"));
}

TEST_F(StoredFeed, ADeadlineThatPassesWhileTheServerIsDownGivesOneRecord) {
  Start();
  Run("FEED.CREATE f EVENT expired VALUES OLD");
  Run("SET k v PX 100");
  server_.reset();
  Advance(5000);
  for (int life = 0; life < 2; ++life) {
    Start();
    server_->Settle();
    EXPECT_THAT(RecordsOf(server_->engine(), "f"), SizeIs(1));
  }
}

TEST_F(StoredFeed, NeedsTheLogUnlessToldOtherwise) {
  const auto names_both = AllOf(HasSubstr("appendonly yes"), HasSubstr("feeds-without-log yes"));
  Start({{"appendonly", "no"}});
  EXPECT_THAT(Run("FEED.CREATE f"), names_both);

  Session session = server_->Connect();
  session.SendLine("CONFIG SET appendonly yes");
  EXPECT_FALSE(session.SendLine("FEED.CREATE f")) << "the log has yet to be started";
  server_->Settle();
  EXPECT_TRUE(session.SendLine("FEED.CREATE f"));
  EXPECT_THAT(Run("CONFIG SET appendonly no"), names_both);
  EXPECT_THAT(TryToStart({{"appendonly", "no"}}), names_both);

  Start({{"appendonly", "no"}, {"feeds-without-log", "yes"}});
  EXPECT_EQ(Run("FEED.LIST"), "[f]");
  EXPECT_THAT(Run("CONFIG SET feeds-without-log no"), names_both);
  Start();
  Run("FEED.DROP f");
  Start({{"appendonly", "no"}});
}

TEST_F(StoredFeed, IsRefusedInTheTransactionThatStartsTheLog) {
  Start({{"appendonly", "no"}});
  for (const char* line : {"MULTI", "CONFIG SET appendonly yes", "FEED.CREATE f"}) Run(line);
  EXPECT_THAT(Run("EXEC"), StartsWith("[OK -TRYAGAIN"));
}

TEST_F(StoredFeed, IsAPlainStreamOnceRedisHasAddedToTheLog) {
  Start();
  for (const char* line : {"FEED.CREATE f", "FEED.CREATE gone", "SET k v"}) Run(line);
  auto files = disk_->Files();
  files[kFirstIncrement] += "*2\r\n$3\r\nDEL\r\n$4\r\ngone\r\n";
  SetFiles(files);
  Start();
  EXPECT_THAT(TakeLog(), HasSubstr("feed \"f\" is a plain stream"));
  EXPECT_EQ(Run("FEED.LIST"), "[]");
  Run("FEED.CREATE f");
  Start();
  Run("SET k v");
  EXPECT_THAT(RecordsOf(server_->engine(), "f"), SizeIs(2));
}

TEST_F(StoredFeed, NoMessageIsTakenThatCouldNotBeRecorded) {
  Start();
  Run("FEED.CREATE f CHANNEL news");
  Session publisher = Replace().Connect();
  server_->set_tick(10 * kMicrosPerMilli);
  std::set<std::string> replies;
  server_->Start([&] { replies.insert(publisher.Run("PUBLISH news x")); });
  EXPECT_THAT(replies, testing::ElementsAre(StartsWith("-LOADING")));

  server_->set_tick(0);
  disk_->Fail("write");
  WithoutSync("SET k v");
  EXPECT_THAT(WithoutSync("PUBLISH news x"), StartsWith("-MISCONF"));
  EXPECT_EQ(WithoutSync("PUBLISH sport x"), "0");
}

// Random work under default settings. At each file operation and after each turn, a copy of the
// disk loses its power, and a server on that copy must keep the feeds' promises.
class FeedCrashes {
 public:
  explicit FeedCrashes(uint64_t seed) : random_(seed) {}

  size_t Run() {
    auto disk = std::make_unique<SimulatedDisk>(clock_);
    for (int life = 0; life < 3 && !testing::Test::HasFailure(); ++life) {
      Live(*disk);
      disk = random_.Below(2) == 0 ? disk->AfterKill() : disk->AfterPowerCut(random_);
      clock_.wall += 40 * kMicrosPerMilli;
    }
    return restarts_;
  }

 private:
  // What a reply, once it has left, vouches for.
  struct Promise {
    std::vector<FeedRecord> records;
    std::string acknowledged;
    bool vouches = true;
  };
  struct Caller {
    Session session;
    std::deque<Promise> unanswered;
  };

  void Live(SimulatedDisk& disk) {
    StoredServer server(clock_, disk, {{"auto-aof-rewrite-min-size", "4000"}}, random_.Next());
    ASSERT_EQ(server.Start(), "");
    ASSERT_EQ(server.Run("FEED.CREATE all MATCH k* VALUES BOTH GROUP g"), "OK");
    ASSERT_EQ(server.Run("FEED.CREATE small MATCH k* MAXBYTES 300"), "OK");
    server.set_tick(300);
    server.log_worker().set_pace(0.4);
    server.snapshot_worker().set_pace(0.5);
    disk.SetHook([&](std::string_view operation) {
      if (!operation.starts_with("stat") && !operation.starts_with("read")) Crash(disk);
      return Ok();
    });
    Caller callers[] = {{server.Connect()}, {server.Connect()}};
    for (int turn = 0; turn < 20 && !testing::Test::HasFailure(); ++turn) {
      for (uint64_t left = random_.Below(3); left > 0; --left)
        Act(server, callers[random_.Below(2)]);
      server.EndTurn();
      for (Caller& caller : callers) Hear(caller);
      Crash(disk);
      clock_.wall += 10 * kMicrosPerMilli;
      clock_.steady += 10 * kMicrosPerMilli;
    }
    disk.SetHook({});
  }

  std::string DrawWrite() {
    const std::string key = fmt::format("k{}", random_.Below(3));
    const uint64_t choice = random_.Below(12);
    if (choice == 0) return "FLUSHDB";
    if (choice < 6) return fmt::format("SET {} {} PX {}", key, ++writes_, 1 + random_.Below(60));
    return fmt::format("APPEND {} {}", key, ++writes_);
  }

  void Act(StoredServer& server, Caller& caller) {
    const auto ask = [&](const std::string& line, bool vouches, std::string acknowledged = "") {
      if (!caller.session.SendLine(line)) return;
      caller.unanswered.push_back(
          {RecordsOf(server.engine(), "all"), std::move(acknowledged), vouches});
    };
    const uint64_t choice = random_.Below(12);
    const std::vector<FeedRecord> records = RecordsOf(server.engine(), "all");
    if (choice < 5) return ask(DrawWrite(), true);
    if (choice < 7) {
      for (const std::string& line : {std::string("MULTI"), DrawWrite(), DrawWrite()})
        ask(line, false);
      ask("EXEC", true);
    } else if (choice < 9) {
      ask("XREADGROUP GROUP g c STREAMS all >", true);
    } else if (choice == 9 && !records.empty()) {
      const std::string& id = records[random_.Below(records.size())].id;
      ask("XACK all g " + id, true, id);
    } else {
      ask(choice == 10 ? "SET uncovered 1" : "BGSAVE", false);
    }
  }

  void Hear(Caller& caller) {
    for (const std::string& reply : caller.session.Collect()) {
      Promise promise = std::move(caller.unanswered.front());
      caller.unanswered.pop_front();
      if (promise.vouches && promise.records.size() > seen_.size())
        seen_ = std::move(promise.records);
      if (reply == "1" && !promise.acknowledged.empty()) acknowledged_.insert(promise.acknowledged);
    }
  }

  void Crash(const SimulatedDisk& disk) {
    if (testing::Test::HasFailure()) return;
    ++restarts_;
    const auto left = disk.AfterPowerCut(random_);
    StoredServer server(clock_, *left);
    ASSERT_EQ(server.Start(), "");
    server.Settle();
    const std::vector<FeedRecord> records = RecordsOf(server.engine(), "all");
    ASSERT_GE(records.size(), seen_.size());
    for (size_t i = 0; i < seen_.size(); ++i) {
      EXPECT_EQ(records[i].id + records[i].fields, seen_[i].id + seen_[i].fields);
    }
    for (const std::string& id : acknowledged_) {
      EXPECT_EQ(server.Run(fmt::format("XPENDING all g {0} {0} 1", id)), "[]");
    }
    EXPECT_EQ(WordAfter("last-seq", server.Run("FEED.INFO small")), std::to_string(records.size()));
    ExpectDataToFollow(records, server);
  }

  static void ExpectDataToFollow(const std::vector<FeedRecord>& records, StoredServer& server) {
    std::map<std::string, std::string> model;
    for (size_t i = 0; i < records.size(); ++i) {
      std::string text = "[" + records[i].fields;
      std::ranges::replace(text, '=', ' ');
      EXPECT_EQ(WordAfter("seq", text), std::to_string(i + 1));
      const std::string event = WordAfter("event", text);
      if (event == "flushdb") model.clear();
      if (event == "flushdb" || event == "expire") continue;
      std::string& value = model[WordAfter("key", text)];
      EXPECT_EQ(WordAfter("old", text), value) << text;
      EXPECT_TRUE(event != "expired" || !value.empty()) << text;
      value = WordAfter("value", text);
    }
    for (const char* key : {"k0", "k1", "k2"}) {
      EXPECT_EQ(server.Run(fmt::format("GETRANGE {} 0 -1", key)), model[key]);
    }
  }

  LogCapture log_{LogLevel::kNothing};
  FakeClock clock_;
  Random random_;
  std::vector<FeedRecord> seen_;
  std::set<std::string> acknowledged_;
  int writes_ = 0;
  size_t restarts_ = 0;
};

// With --gtest_shuffle --gtest_repeat=N, each round has other seeds.
TEST(Crashes, LeaveDataAndFeedsInStep) {
  constexpr uint64_t kSeeds = 2;
  const uint64_t first =
      GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * kSeeds : 0;
  for (uint64_t seed = first; seed < first + kSeeds; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    EXPECT_GT(FeedCrashes(seed).Run(), 100);
  }
}

}  // namespace
}  // namespace keybell
