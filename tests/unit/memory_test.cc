#include "base/memory.h"

#include <map>
#include <mutex>

#include "base/worker.h"
#include "engine/engine.h"
#include "keyspace/defragmenter.h"
#include "support/server_fixture.h"

namespace keybell {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Ge;
using testing::IsEmpty;
using testing::Le;
using testing::SizeIs;
using testing::StartsWith;

constexpr int64_t kMinute = 60'000;
constexpr int64_t kHour = 60 * kMinute;
constexpr int64_t kDay = 24 * kHour;
const std::string kOom = fmt::format("-{}", kOutOfMemory);

// Garbage that keeps the disposer's thread busy for as long as this lives.
class DisposerJam {
 public:
  explicit DisposerJam(Disposer& disposer) : disposer_(disposer) {
    mutex_.lock();
    disposer.Dispose({&mutex_, [](std::mutex* mutex) { const std::scoped_lock lock(*mutex); }}, 1);
  }
  ~DisposerJam() {
    mutex_.unlock();
    disposer_.WaitUntilIdle();
  }

 private:
  Disposer& disposer_;
  std::mutex mutex_;
};

class Counting : public ServerFixture {
 protected:
  int64_t Number(std::string_view line) { return std::stoll(Run(line)); }
};

// The measure is the real one. Values are so large that all else is lost in the rounding.
class Memory : public Counting {
 protected:
  static constexpr size_t kValue = 128 * kKiB;

  // Room for that many more values, and half of another.
  void Limit(std::string_view policy, int64_t values) {
    Configure("maxmemory-policy", policy);
    Configure("maxmemory", std::to_string(DataMemory() + values * kValue + kValue / 2));
  }

  std::string Set(const std::string& key, std::vector<std::string> options = {}) {
    return Set(session_, key, std::move(options));
  }
  // The request is set aside, as a server's input buffer is.
  static std::string Set(Session& session, const std::string& key,
                         std::vector<std::string> options = {}, size_t size = kValue) {
    options.insert(options.begin(), {"SET", key, std::string(size, 'v')});
    const auto request = static_cast<int64_t>(AllocatedSize(options[2].data()));
    SetAside(request);
    std::string reply = session.RunWords(options);
    SetAside(-request);
    return reply;
  }

  // Sets the keys that the letters name, a millisecond apart.
  void Fill(std::string_view letters, const std::vector<std::string>& options = {}) {
    for (const char letter : letters) {
      ASSERT_EQ(Set({letter}, options), "OK") << letter;
      Skip(1);
    }
  }

  // The names of the keys that were evicted since the last call, end to end.
  std::string Evicted() {
    std::string names;
    for (const std::string& event : TakeEvents()) {
      if (event.starts_with("evicted ")) names += event.substr(8);
    }
    return names;
  }

  Session session_ = Connect();
};

TEST_F(Memory, WithoutEvictionWritesAreRefusedAndTheRestGoesOn) {
  Limit("noeviction", 2);
  Fill("ab");
  EXPECT_EQ(Set("c"), kOom);
  EXPECT_EQ(Run("STRLEN a"), std::to_string(kValue));
  EXPECT_EQ(Run("DEL a"), "1");
  EXPECT_EQ(Set("c"), "OK");
  Configure("maxmemory", "0");
  EXPECT_EQ(Set("d"), "OK");
  EXPECT_EQ(Evicted(), "");
}

TEST_F(Memory, LruEvictsWhatWasUsedLongestAgo) {
  Limit("allkeys-lru", 4);
  Fill("abcd");
  Run("STRLEN a");
  Skip(1);
  Fill("e");
  Run("STRLEN c");  // by now a candidate
  Skip(1);
  Fill("fg");
  EXPECT_EQ(Evicted(), "bda");
  EXPECT_EQ(InfoField("evicted_keys"), "3");
}

TEST_F(Memory, LrmHeedsOnlyChanges) {
  Limit("allkeys-lrm", 4);
  Fill("abcd");
  Run("STRLEN a");
  Run("SETRANGE b 0 x");
  Run("SET c x NX");
  Skip(1);
  Fill("efgh");
  EXPECT_EQ(Evicted(), "acdb");
}

TEST_F(Memory, LfuEvictsWhatIsUsedLeast) {
  Configure("lfu-log-factor", "0");
  Limit("allkeys-lfu", 3);
  Fill("abc");
  for (const char* key : {"a", "a", "b", "c", "c", "c"}) Run(fmt::format("STRLEN {}", key));
  Fill("de");
  EXPECT_EQ(Evicted(), "bd");
}

TEST_F(Memory, FrequencyGrowsEverMoreSlowlyAndDecays) {
  Configure("maxmemory-policy", "allkeys-lfu");
  Run("SET k v");
  EXPECT_EQ(Run("OBJECT FREQ k"), "5");
  for (int i = 0; i < 1000; ++i) Run("GET k");
  const int64_t frequency = Number("OBJECT FREQ k");
  EXPECT_THAT(frequency, AllOf(Ge(14), Le(26)));
  Skip(3 * kMinute);
  EXPECT_EQ(Number("OBJECT FREQ k"), frequency - 3);
  Configure("lfu-decay-time", "0");
  Skip(kDay);
  EXPECT_EQ(Number("OBJECT FREQ k"), frequency - 3);
  Configure("lfu-decay-time", "10");
  Skip(25 * kMinute);
  EXPECT_EQ(Number("OBJECT FREQ k"), frequency - 5);
  Skip(kDay);
  EXPECT_EQ(Run("OBJECT FREQ k"), "0");

  Configure("lfu-log-factor", "0");
  for (int i = 0; i < 300; ++i) Run("GET k");
  EXPECT_EQ(Run("OBJECT FREQ k"), "255");
}

TEST_F(Memory, HistoryOutlastsAChangeOfPolicy) {
  Run("SET k v");
  Skip(2 * kMinute);
  Configure("maxmemory-policy", "volatile-lfu");
  EXPECT_EQ(Run("OBJECT FREQ k"), "3");
  Run("GET k");
  Skip(7 * kMinute);
  Configure("maxmemory-policy", "allkeys-lru");
  EXPECT_THAT(Number("OBJECT IDLETIME k"), AllOf(Ge(6 * 60), Le(8 * 60)));
}

TEST_F(Memory, VolatileTtlEvictsInTheOrderOfDeadlines) {
  Limit("volatile-ttl", 8);
  Random random(1);
  std::map<int64_t, std::string> by_deadline;
  for (int i = 0; i < 500; ++i) {
    const auto ttl = static_cast<int64_t>(1000 + random.Below(kDay));
    Run(fmt::format("SELECT {}", i % 3));
    Run(fmt::format("SET {}, v PX {}", i, 500));
    Run(fmt::format("PEXPIRE {}, {}", i, ttl));  // which leaves it early in the index
    ASSERT_TRUE(by_deadline.emplace(ttl, fmt::format("{},", i)).second);
  }
  std::string expected;
  for (const auto& [deadline, key] : by_deadline) expected += key;
  Configure("maxmemory", "1");
  RunJobs();
  EXPECT_EQ(Evicted(), expected);
}

class EachPolicy : public Memory, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Memory, EachPolicy,
                         testing::Values("allkeys-lru", "allkeys-lrm", "allkeys-lfu",
                                         "allkeys-random", "volatile-lru", "volatile-lrm",
                                         "volatile-lfu", "volatile-random", "volatile-ttl"));

TEST_P(EachPolicy, StaysWithinTheLimitAndUsesIt) {
  Limit(GetParam(), 10);
  const size_t limit = std::stoull(InfoField("maxmemory"));
  for (int i = 0; i < 100; ++i) {
    session_.Run(fmt::format("SELECT {}", i % 2));
    ASSERT_EQ(Set(std::to_string(i), {"EX", "100"}), "OK");
    Advance(1);
    ASSERT_LE(DataMemory(), limit);
  }
  EXPECT_THAT(engine().keyspace().size(), AllOf(Ge(9), Le(10)));
}

TEST_P(EachPolicy, FindsTheOneKeyThatMayGo) {
  struct Veto final : KeyspaceObserver {
    bool MayEvict(const Database& /*db*/, const Entry& entry) override {
      return entry.key() == "a" || entry.key() == "b";
    }
  };
  static Veto veto;
  engine().keyspace().observers().Listen(veto, {});
  for (int i = 0; i < 2000; ++i) Run(fmt::format("SET kept{} v EX 100", i));
  TakeEvents();
  Skip(1);
  Limit(GetParam(), 1);
  Fill("abc", {"EX", "1000"});
  EXPECT_EQ(Evicted(), "ab");
  EXPECT_EQ(Set("d"), kOom);
}

TEST_P(EachPolicy, OnlyVolatileOnesSpareKeysWithoutDeadlines) {
  for (int i = 0; i < 100; ++i) Run(fmt::format("HSETEX h{} EX 10 FIELDS 1 f v", i));
  Run("SET timed v EX 100");
  Run("SET persisted v EX 100");
  Run("PERSIST persisted");
  Configure("maxmemory-policy", GetParam());
  Configure("maxmemory", "1");
  RunJobs();
  EXPECT_EQ(Run("EXISTS timed"), "0");
  EXPECT_EQ(Run("DBSIZE"), GetParam().starts_with("volatile") ? "101" : "0");
}

TEST_F(Memory, CandidatesThatHaveGoneAreNotEvicted) {
  Limit("volatile-lru", 5);
  Fill("abcdef", {"EX", "100"});
  Run("DEL b");
  Run("PERSIST c");
  Run("SWAPDB 0 1");
  Fill("gh", {"EX", "100"});
  Run("SWAPDB 0 1");
  Fill("i", {"EX", "100"});
  EXPECT_EQ(Evicted(), "ade");
}

TEST_F(Memory, OverdueKeysGoBeforeLiveOnes) {
  Limit("allkeys-lru", 2);
  Fill("a");
  Fill("b", {"PX", "5"});
  Skip(10);
  TakeEvents();
  Fill("c");
  EXPECT_THAT(TakeEvents(), ElementsAre("expired b", "set c"));
}

TEST_F(Memory, NothingIsEvictedWhileExpiryPauses) {
  Fill("ab");
  Limit("allkeys-lru", -1);
  for (const bool keep : {true, false}) {
    engine().keyspace().KeepOverdue(keep);
    engine().keyspace().PauseExpiry(Keyspace::Pause::kDisk, !keep);
    RunJobs();
    EXPECT_EQ(Evicted(), "");
  }
  engine().keyspace().PauseExpiry(Keyspace::Pause::kDisk, false);
  RunJobs();
  EXPECT_THAT(Evicted(), SizeIs(1));
}

TEST_F(Memory, AWriteLeavesABacklogToTheJob) {
  Configure("maxmemory-policy", "allkeys-lru");
  Fill("abcdefghij");
  Limit("allkeys-lru", -7);
  Fill("k");
  EXPECT_GE(Number("DBSIZE"), 9);
  RunJobs();
  EXPECT_EQ(Evicted(), "abcdefgh");
}

TEST_F(Memory, WritesThatOutgrowTheirArgumentsCannotOutrunTheJob) {
  Limit("allkeys-lru", 10);
  const size_t limit = std::stoull(InfoField("maxmemory"));
  for (int i = 0; i < 100; ++i) Run(fmt::format("SETRANGE {} {} x", i, kValue - 1));
  EXPECT_LE(DataMemory(), limit + limit / 16 + 2 * kValue);
}

TEST_F(Memory, AValueAboveTheLimitEvictsNothing) {
  Limit("allkeys-lru", 4);
  Fill("abc");
  EXPECT_EQ(Set(session_, "huge", {}, 5 * kValue), kOom);
  for (const std::string& line :
       {fmt::format("SETRANGE huge {} x", 5 * kValue), fmt::format("SETRANGE a {} x", 4 * kValue),
        fmt::format("SETBIT huge {} 1", 40 * kValue),
        fmt::format("BITFIELD huge SET u8 #{} 1", 5 * kValue)}) {
    EXPECT_EQ(Run(line), kOom) << line;
  }
  EXPECT_THAT(Run("BF.RESERVE huge 0.001 10000000"), StartsWith("-ERR"));
  RunJobs();
  EXPECT_EQ(Run("DBSIZE"), "3");

  EXPECT_EQ(Number(fmt::format("SETRANGE large {} x", 3 * kValue - 1)), 3 * kValue);
  RunJobs();
  EXPECT_EQ(Evicted(), "bc");
}

TEST_F(Memory, ATransactionMakesRoomBeforeItStarts) {
  Limit("allkeys-lru", 3);
  Fill("abc");
  TakeEvents();
  session_.Run("MULTI");
  EXPECT_EQ(Set("d"), "QUEUED");
  EXPECT_EQ(Set("e"), "QUEUED");
  RunJobs();
  EXPECT_THAT(TakeEvents(), IsEmpty());
  EXPECT_EQ(session_.Run("EXEC"), "[OK OK]");
  EXPECT_THAT(TakeEvents(), ElementsAre("evicted a", "evicted b", "set d", "set e"));
}

TEST_F(Memory, EvictingAWatchedKeyAbortsTheTransaction) {
  Limit("allkeys-lru", 2);
  Fill("ab");
  session_.Run("WATCH a");
  session_.Run("MULTI");
  Set("c");
  EXPECT_EQ(session_.Run("EXEC"), "nil");
}

TEST_F(Memory, ATransactionIsRefusedWhenQueuedOrAsAWhole) {
  Limit("noeviction", 1);
  session_.Run("MULTI");
  EXPECT_EQ(Set("a"), "QUEUED");
  EXPECT_EQ(Set("b"), "QUEUED");
  EXPECT_EQ(session_.Run("EXEC"),
            fmt::format("-EXECABORT Transaction discarded because of: {}", kOutOfMemory));
  Fill("a");
  session_.Run("MULTI");
  EXPECT_EQ(Set("b"), kOom);
  EXPECT_THAT(session_.Run("EXEC"), StartsWith("-EXECABORT"));
  EXPECT_EQ(Run("KEYS *"), "[a]");
}

TEST_F(Memory, BuffersEvictNothing) {
  Limit("allkeys-lru", 2);
  Fill("ab");
  Session subscriber = Connect();
  subscriber.Run("SUBSCRIBE news");
  session_.Run("MULTI");
  for (int i = 0; i < 20'000; ++i) {
    Run("PUBLISH news 'a message that nobody collects'");
    session_.Run("GET a");
  }
  RunJobs();
  EXPECT_EQ(Run("SET small v"), "OK");
  EXPECT_EQ(Evicted(), "");
}

TEST_F(Memory, GarbageCausesNoRefusal) {
  for (const char* removal : {"DEL a", "FLUSHALL ASYNC"}) {
    Configure("maxmemory", "0");
    ASSERT_EQ(session_.RunWords({"SADD", "a", std::string(4 * kValue - 16, 'v')}), "1");
    Limit("noeviction", 0);
    {
      const DisposerJam jam(engine().keyspace().disposer());
      Run(removal);
      ASSERT_EQ(engine().keyspace().disposer().pending(), 2) << removal;
      EXPECT_EQ(Set(session_, "b", {}, 4 * kValue), "OK") << removal;
    }
    EXPECT_EQ(Set("c"), kOom);
    Run("FLUSHALL SYNC");
  }
}

TEST_F(Memory, WhatOtherThreadsFreeIsCounted) {
  const auto worker = MakeThreadWorker([] {});
  const size_t before = DataMemory();
  void* buffer = AllocateBuffer(8 * kValue);
  worker->Post(
      [buffer, data = std::string(8 * kValue, 'v')] {
        FreeBuffer(buffer);
        return Ok();
      },
      [](const Status& /*outcome*/) {});
  worker->Finish();
  EXPECT_THAT(DataMemory(), AllOf(Ge(before - kValue / 2), Le(before + kValue / 2)));
}

TEST_F(Memory, AFullTableWaitsToGrowRatherThanEvict) {
  constexpr int kKeys = 8 * 4096;  // all that it holds without growing
  engine().keyspace().db(0).store().table().Reserve(kKeys);
  for (int i = 0; i < kKeys; ++i) Run(fmt::format("SET {} v", i));
  TakeEvents();
  Limit("allkeys-lru", 0);
  for (int i = 0; i < 100; ++i) Run(fmt::format("SET more{} v", i));
  RunJobs();
  EXPECT_EQ(Evicted(), "");
}

TEST_F(Memory, UsageCountsTheKeyAndItsValue) {
  Run("SET k v");
  EXPECT_EQ(Run("MEMORY USAGE k"), "16");
  Set("long");
  EXPECT_THAT(Number("MEMORY USAGE long SAMPLES 0"), AllOf(Ge(kValue), Le(kValue + 100)));
}

TEST_F(Memory, IdleTimeStaysRightOverYears) {
  for (const bool jobs_run : {true, false}) {
    Configure("maxmemory-policy", "allkeys-lru");
    RunJobs();
    Run("SET old v");
    int64_t idle = 0;
    for (int64_t step = 1000; idle < 1000 * kDay; step += step / 4000 * 1000 + 1000) {
      jobs_run ? Advance(step) : Skip(step);
      idle += step;
      const int64_t error = idle < 6 * kDay ? 1 : 60;
      ASSERT_THAT(Number("OBJECT IDLETIME old") - idle / 1000, AllOf(Ge(0), Le(error))) << idle;
      Run("SET new v");
      ASSERT_LE(Number("OBJECT IDLETIME new"), jobs_run ? 0 : 60) << idle;
    }
  }
}

TEST_F(Memory, AStepBackOfTheClockMakesNoKeyOld) {
  Run("SET k v");
  clock_.wall -= kHour * kMicrosPerMilli;
  EXPECT_EQ(Run("OBJECT IDLETIME k"), "0");
  Skip(5000);
  EXPECT_EQ(Run("OBJECT IDLETIME k"), "5");
}

TEST_F(Memory, ARestoredKeyKeepsItsHistory) {
  Run("SET k v");
  const std::string payload = Run("DUMP k");
  for (const char* seconds : {"0", "90", "86400", "34560000"}) {
    session_.RunWords({"RESTORE", "k", "0", payload, "REPLACE", "IDLETIME", seconds});
    EXPECT_EQ(Run("OBJECT IDLETIME k"), seconds);
  }
  Configure("maxmemory-policy", "allkeys-lfu");
  session_.RunWords({"RESTORE", "k", "0", payload, "REPLACE", "FREQ", "200"});
  EXPECT_EQ(Run("OBJECT FREQ k"), "200");
}

// Two databases get the same commands. One of them has every block moved, again and again.
class Defragmentation : public Counting {
 protected:
  std::string RandomWrite() {
    const uint64_t key = random_.Below(3);
    const uint64_t n = random_.Below(key == 0 ? 3000 : 20);
    const std::string text = fmt::format("{}{}", n, std::string(key == 1 ? 0 : 70, 'x'));
    const std::string lines[] = {
        fmt::format("SET k{} {} EX 1000", random_.Below(2000), text),
        fmt::format("SETRANGE string{} {} x", key, 1000 + n),
        fmt::format("HSET hash{} {} v", key, text),
        fmt::format("HSETEX hash{} EX {} FIELDS 1 t{} v", key, 100 + n, text),
        fmt::format("SADD set{} {}", key, text),
        fmt::format("ZADD zset{} {} {}", key, random_.Below(50), text),
        fmt::format("ZADD zset0 {} {}", random_.Below(50), random_.Next()),
        fmt::format("RPUSH list{} {}", key, text),
        fmt::format("XADD stream{} 0-* f {}", key, text),
        fmt::format("BF.ADD bloom{} {}", key, text),
        fmt::format("ZREM zset{} {}", key, text),
    };
    return lines[random_.Below(std::size(lines))];
  }

  void Both(const std::string& line) { ASSERT_EQ(Run(line), twin_.Run(line)) << line; }

  Random random_{1};
  Session twin_ = Connect();
};

TEST_F(Defragmentation, ChangesNothingThatClientsSee) {
  twin_.Run("SELECT 1");
  Compactor compactor([](const void* /*block*/) { return true; });
  // Only the databases that have keys at the start are in a pass.
  Run("SET first v");
  const Defragmenter fresh(engine().keyspace());
  twin_.Run("SET first v");
  Defragmenter pass = fresh;
  std::optional<Defragmenter> under_way(fresh);
  int passes = 0;
  for (int i = 0; i < 20'000; ++i) {
    Both(RandomWrite());
    if (!under_way->Continue(compactor, TimeSlice(clock_, 0))) continue;
    ++passes;
    under_way.emplace(fresh);
  }
  EXPECT_GT(passes, 10);

  const std::string scan = Run("HSCAN hash2 0 COUNT 1") + Run("SSCAN set0 0") + Run("SCAN 0");
  const uint64_t moved = compactor.moved();
  ASSERT_TRUE(pass.Continue(compactor, TimeSlice(clock_, 1)));
  EXPECT_GT(compactor.moved() - moved,
            Number("DBSIZE") + Number("HLEN hash0") + Number("SCARD set0") + Number("ZCARD zset0"));
  EXPECT_EQ(Run("HSCAN hash2 0 COUNT 1") + Run("SSCAN set0 0") + Run("SCAN 0"), scan);

  for (int key = 0; key < 3; ++key) {
    for (const char* line : {"GET string{}", "SORT set{} ALPHA", "ZRANGE zset{} 0 -1 WITHSCORES",
                             "LRANGE list{} 0 -1", "XRANGE stream{} - +", "BF.INFO bloom{}"}) {
      Both(fmt::format(fmt::runtime(line), key));
    }
  }
  for (int step = 0; step < 40; ++step) {
    Advance(100'000);
    for (const char* line : {"DBSIZE", "HLEN hash0", "HLEN hash1", "HLEN hash2"}) Both(line);
  }
}

TEST_F(Defragmentation, LeavesAFrozenValueAlone) {
  struct Reader final : Freezer {
    void Thaw() override {}
    void Adopt(std::unique_ptr<Object> /*object*/) override {}
  } reader;
  Run("SETRANGE k 2000 x");
  Object& object = engine().keyspace().db(0).Peek("k")->value().object();
  object.set_freezer(&reader);
  Compactor compactor([](const void* /*block*/) { return true; });
  ASSERT_TRUE(Defragmenter(engine().keyspace()).Continue(compactor, TimeSlice(clock_, 1)));
  ASSERT_EQ(&engine().keyspace().db(0).Peek("k")->value().object(), &object);
  EXPECT_EQ(compactor.moved(), 2);  // the table and the entry
  object.set_freezer(nullptr);
}

}  // namespace
}  // namespace keybell
