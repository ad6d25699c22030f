#include "storage/snapshot.h"

#include <deque>
#include <ranges>

#include "base/text.h"
#include "storage/storage.h"
#include "support/stored_server.h"

namespace keybell {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// A server without a log, whose snapshots take a step or two in each turn.
class Snapshots : public testing::Test {
 protected:
  static constexpr size_t kLarge = EntryStore::kLargeValue;

  Snapshots() {
    EXPECT_EQ(server_.Start(), "");
    server_.set_tick(kSliceMicros);
  }

  std::string Run(std::string_view line) { return session_.Run(line); }
  bool saving() { return server_.storage().busy(); }

  Contents Begin() {
    Contents contents = server_.contents();
    EXPECT_EQ(Run("BGSAVE"), "Background saving started");
    return contents;
  }

  void ExpectDumpToHold(const Contents& expected) {
    server_.Settle();
    ASSERT_EQ(server_.InfoField("rdb_last_bgsave_status"), "ok");
    ASSERT_THAT(disk_.Files(), testing::ElementsAre(testing::Key("dump.rdb")));
    StoredServer loaded(clock_, disk_, kConfig);
    ASSERT_EQ(loaded.Start(), "");
    Contents found = loaded.contents();
    for (const auto& [key, value] : expected) {
      EXPECT_TRUE(found[key] == value)
          << key << " was " << value.substr(0, 99) << " and is " << found[key].substr(0, 99);
    }
    EXPECT_EQ(found.size(), expected.size());
  }

  std::string Element(size_t number, size_t size) {
    return fmt::format("{:x<{}}", fmt::format("e{}", number), size);
  }

  // Adds elements to a key, or makes it. Each type has its own first letter.
  std::vector<std::string> Adding(const std::string& key, size_t count, size_t size) {
    const std::string fresh = std::to_string(random_.Next());
    const std::map<char, std::vector<std::string>> starts = {
        {'t', {"APPEND", key, std::string(count * size, 'a') + fresh}},
        {'b', {"BF.INSERT", key, "CAPACITY", std::to_string(count * size), "ITEMS", fresh}},
        {'x', {"XADD", key, "*"}},
        {'l', {"RPUSH", key}},
        {'s', {"SADD", key}},
        {'z', {"ZADD", key}},
        {'h', {"HSET", key}}};
    std::vector<std::string> words = starts.at(key[0]);
    const bool pairs = key[0] == 'x' || key[0] == 'z' || key[0] == 'h';
    const size_t first = random_.Below(20);
    for (size_t i = first; i < first + count && key[0] != 't' && key[0] != 'b'; ++i) {
      if (pairs) words.push_back(std::to_string(i));
      words.push_back(Element(key[0] == 'h' ? random_.Below(1000) : i, size));
    }
    return words;
  }

  void MakeLarge(const std::string& key) {
    constexpr size_t kElements = 150;
    Run("DEL " + key);
    const size_t pieces = key[0] == 'x' ? kElements : 1;
    for (size_t i = 0; i < pieces; ++i) {
      session_.RunWords(Adding(key, kElements / pieces, kLarge / kElements * 5 / 4));
    }
    const Entry* entry = server_.engine().keyspace().db(session_.client().db).Peek(key);
    ASSERT_GE(entry->value().object().memory(), kLarge) << key;
  }

  std::string DrawKey() {
    return fmt::format("{}{}", "tbxlszh"[random_.Below(7)], random_.Below(3));
  }

  std::vector<std::string> DrawCommand() {
    const std::string key = DrawKey();
    const auto number = [this](uint64_t bound) { return std::to_string(random_.Below(bound)); };
    const auto soon = [&] { return std::to_string(1 + random_.Below(30)); };
    switch (random_.Below(random_.Below(40) == 0 ? 24 : 20)) {
      case 0:
        return {"DEL", key};
      case 1:
        return {"RENAME", key, key[0] + number(3)};
      case 2:
        return {"MOVE", key, number(3)};
      case 3:
        return {"SELECT", number(3)};
      case 4:
        return {"PEXPIRE", key, soon()};
      case 5:
        return {"HPEXPIRE", "h" + number(3), soon(), "FIELDS", "2", number(30), number(30)};
      case 6:
        return {random_.Below(2) == 0 ? "SET" : "MSET", "t" + number(3),
                std::string(random_.Below(2) * kLarge * 5 / 4, 'n')};
      case 7:
        return {"COPY", key, key[0] + number(3), "DB", number(3), "REPLACE"};
      case 8:
        return {"SWAPDB", number(3), number(3)};
      case 9:
        return DrawOtherUse("0" + number(3));
      case 10:
        return DrawOtherUse(number(3) + "0");
      case 11:
      case 12:
        return Crowd(random_.Below(2) == 0 ? "MSET" : "DEL");
      case 20:
      case 21:
        return {"FLUSHDB", random_.Below(2) == 0 ? "SYNC" : "ASYNC"};
      case 22:
        return {"FLUSHALL", random_.Below(2) == 0 ? "SYNC" : "ASYNC"};
      default:
        return Adding(key, 1 + random_.Below(4), 1 + random_.Below(90));
    }
  }

  // Reads too, since they must leave a frozen value as it is.
  std::vector<std::string> DrawOtherUse(const std::string& digits) {
    constexpr std::string_view kLines[] = {"LMOVE l{0} l{1} LEFT RIGHT",
                                           "LTRIM l{0} 2 -2",
                                           "SPOP s{0} 3",
                                           "SRANDMEMBER s{0} 5",
                                           "SUNIONSTORE s{0} s{0} s{1}",
                                           "ZPOPMIN z{0} 2",
                                           "ZRANGESTORE z{0} z{1} 0 5",
                                           "HDEL h{0} 21 22",
                                           "HGET h{0} 25",
                                           "HPERSIST h{0} FIELDS 1 20",
                                           "SETRANGE t{0} 3 new",
                                           "SETBIT t{0} 77 1",
                                           "GETDEL t{0}",
                                           "XTRIM x{0} MAXLEN 3",
                                           "XGROUP CREATE x{0} g 0",
                                           "XREADGROUP GROUP g c COUNT 1 STREAMS x{0} >",
                                           "SORT l{0} ALPHA STORE l{1}"};
    const std::string_view line = kLines[random_.Below(std::size(kLines))];
    return *SplitWords(fmt::format(fmt::runtime(line), digits[0], digits[1]));
  }

  // So many keys that the table grows or shrinks.
  std::vector<std::string> Crowd(const std::string& command) {
    std::vector<std::string> words = {command};
    const bool sets = command == "MSET";
    for (uint64_t i = sets ? 0 : random_.Below(30), end = random_.Below(900); i < end + 31; ++i) {
      words.push_back(fmt::format("crowd{}", i));
      if (sets) words.push_back(std::to_string(end));
    }
    return words;
  }

  // A deferred request stays at the head of its queue, as in a connection's buffer.
  struct Writer {
    Session session;
    std::deque<std::vector<std::string>> queue;
  };

  void TakeTurn(Writer& writer) {
    if (writer.queue.empty()) {
      writer.queue = {DrawCommand()};
      if (random_.Below(5) == 0) {
        writer.queue = {{"MULTI"}, DrawCommand(), DrawCommand(), DrawCommand(), {"EXEC"}};
      }
    }
    while (!writer.queue.empty() && writer.session.Send(writer.queue.front())) {
      writer.queue.pop_front();
      writer.session.Collect();
    }
    deferrals_ += writer.queue.empty() ? 0 : 1;
    clock_.wall += static_cast<int64_t>(random_.Below(2000));
    server_.EndTurn();
  }

  inline static const StoredServer::Config kConfig = {{"appendonly", "no"}, {"save", ""}};

  LogCapture log_{LogLevel::kNothing};
  FakeClock clock_;
  Random random_{GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1U};
  SimulatedDisk disk_{clock_};
  StoredServer server_{clock_, disk_, kConfig};
  Session session_ = server_.Connect();
  size_t deferrals_ = 0;
};

TEST_F(Snapshots, HoldTheStateAtTheirStartWhateverIsWrittenMeanwhile) {
  std::vector<Writer> writers(3, {session_});
  for (Writer& writer : writers) writer.session = server_.Connect();
  for (int round = 0; round < 14 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    Run("FLUSHALL");
    session_.RunWords(Crowd("MSET"));
    for (int i = 0; i < 30; ++i) session_.RunWords(Adding(DrawKey(), 3, 20));
    for (int i = 0; i < 4; ++i) MakeLarge(fmt::format("{}{}", "tbxlszh"[(round + i) % 7], i % 3));
    for (int i = 0; i < 10; ++i) TakeTurn(writers[0]);

    // A snapshot that fails must leave nothing behind that misleads the next.
    const bool fails_first = round % 4 == 3;
    if (fails_first) disk_.Fail("write");
    server_.snapshot_worker().set_pace(0.1 + random_.Fraction());
    Run("CONFIG SET rdbcompression " + std::string(round % 3 == 0 ? "yes" : "no"));
    Contents expected;
    for (int attempt = fails_first ? 0 : 1; attempt < 2; ++attempt) {
      expected = Begin();
      while (saving()) TakeTurn(writers[random_.Below(writers.size())]);
      disk_.SetHook({});
    }
    ExpectDumpToHold(expected);
    for (Writer& writer : writers) EXPECT_TRUE(writer.session.client().CanRun());
  }
  EXPECT_GT(deferrals_, 0);
}

TEST_F(Snapshots, AnEditOfALargeValueWaitsUntilItIsWritten) {
  MakeLarge("l");
  const Contents expected = Begin();
  Session editor = server_.Connect();
  Session transaction = server_.Connect();
  EXPECT_FALSE(editor.SendLine("RPUSH l new"));
  transaction.Run("MULTI");
  EXPECT_EQ(transaction.Run("RPUSH l newer"), "QUEUED");
  EXPECT_FALSE(transaction.SendLine("EXEC"));
  EXPECT_EQ(Run("LLEN l"), "150");
  EXPECT_EQ(Run("SET other 1"), "OK");

  while (!editor.client().CanRun()) server_.EndTurn();
  EXPECT_EQ(editor.Run("RPUSH l new"), "151");
  EXPECT_EQ(transaction.Run("EXEC"), "[152]");
  ExpectDumpToHold(expected);
}

TEST_F(Snapshots, AStreamsWritersNeverWait) {
  MakeLarge("x");
  const Contents expected = Begin();
  EXPECT_EQ(Run("XTRIM x MAXLEN 1"), "149");
  ExpectDumpToHold(expected);
}

TEST_F(Snapshots, AValueThatIsHalfWrittenCanGoInAnyWay) {
  Run("CONFIG SET rdbcompression no");
  for (const std::string_view lines :
       {"DEL h", "MSET h string", "RENAME h other;FLUSHALL SYNC", "MOVE h 5;FLUSHALL SYNC",
        "SWAPDB 0 1;FLUSHALL ASYNC", "PEXPIRE h 1", "MULTI;RENAME h other;HSET other 25 v;EXEC",
        "RENAME small h", "GET small"}) {
    SCOPED_TRACE(lines);
    Run("FLUSHALL");
    MakeLarge("h");
    Run("HPEXPIRE h 5 FIELDS 1 25");
    Run("SET small 1");
    const Contents expected = Begin();
    for (int turn = 0; turn < 4; ++turn) server_.EndTurn();
    for (const auto line : std::views::split(lines, ';')) Run({line.begin(), line.end()});
    clock_.wall += 10 * kMicrosPerMilli;
    ASSERT_TRUE(saving());
    ExpectDumpToHold(expected);
  }
}

TEST_F(Snapshots, AreOfVersion12OnlyForFieldDeadlines) {
  Run("HSET h f v");
  Run("EXPIRE h 100");
  ExpectDumpToHold(Begin());
  EXPECT_THAT(disk_.Files()["dump.rdb"], StartsWith("REDIS0011"));
  Run("HEXPIRE h 50 FIELDS 1 f");
  const Contents expected = Begin();
  Run("HPERSIST h FIELDS 1 f");
  ExpectDumpToHold(expected);
  EXPECT_THAT(disk_.Files()["dump.rdb"], StartsWith("REDIS0012"));
  ExpectDumpToHold(Begin());
  EXPECT_THAT(disk_.Files()["dump.rdb"], StartsWith("REDIS0011"));
}

TEST_F(Snapshots, ASlowDiskPausesTheWalkAndThenTheWriters) {
  constexpr size_t kValue = 200 * kKiB;
  constexpr size_t kKeys = Snapshot::kWriterBacklog * 5 / 4 / kValue;
  Run("CONFIG SET rdbcompression no");
  for (size_t key = 0; key < kKeys; ++key) Run(fmt::format("SETRANGE {} {} x", key, kValue));
  server_.snapshot_worker().set_pace(0);
  const auto backlog = [this] {
    return std::stoull(server_.InfoField("current_save_keys_processed")) * kValue;
  };
  Run("BGSAVE");
  while (server_.EndTurn()) {
  }
  EXPECT_NEAR(backlog(), Snapshot::kWalkBacklog, 4 * kMiB);

  size_t deleted = 0;
  while (deleted < kKeys && session_.SendLine(fmt::format("DEL {}", deleted))) ++deleted;
  EXPECT_NEAR(backlog(), Snapshot::kWriterBacklog, kMiB);
  EXPECT_EQ(server_.Connect().Run("DBSIZE"), std::to_string(kKeys - deleted));

  server_.Settle();
  EXPECT_TRUE(session_.client().CanRun());
  EXPECT_GT(disk_.used(), kKeys * kValue);
}

TEST_F(Snapshots, OneThatFailsLeavesTheLastOneAndNothingElse) {
  Run("SET k old");
  Run("SAVE");
  const auto before = disk_.Files();
  Run("SET k new");
  for (const char* operation : {"create", "write", "sync temp", "rename"}) {
    disk_.Fail(operation);
    EXPECT_THAT(Run("SAVE"), HasSubstr("Input/output error"));
    EXPECT_EQ(disk_.Files(), before) << operation;
  }
}

}  // namespace
}  // namespace keybell
