#include "engine/statistics/statistics.h"

#include <string>
#include <vector>

#include "engine/engine.h"
#include "support/server_fixture.h"

namespace keybell {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::StartsWith;

// WORK and QUICK take as many microseconds as they are told.
class Figures : public ServerFixture {
 protected:
  Figures() {
    static constexpr CommandRow kRows[] = {{"work", Method<&Figures::Work>, -2, 0},
                                           {"quick", Method<&Figures::Work>, -2, kFast},
                                           {"fail", Fail, 2, 0}};
    engine().commands().Add(Group::kServer, kRows, this);
  }

  Status Work(Call& call) {
    const int64_t micros = ParseInteger(call.args[1]).value_or(0);
    clock_.steady += micros;
    clock_.wall += micros;
    return call.reply.Ok();
  }
  static Status Fail(Call& call) { return Error(call.args[1]); }

  std::string Line(std::string_view name) {
    const std::string_view all[] = {"all"};
    for (const InfoSection& section : engine().info().Collect(all)) {
      for (const InfoLine& line : section.fields) {
        if (line.name == name) return line.value;
      }
    }
    return "absent";
  }

  // The oldest first, as "microseconds word word ...".
  std::vector<std::string> SlowCommands() {
    std::vector<std::string> found;
    for (const SlowLog::Item& item : engine().statistics().slow_log.items()) {
      std::string text = std::to_string(item.micros);
      for (const std::string& word : item.words) text += " " + word;
      found.insert(found.begin(), text);
    }
    return found;
  }

  void MakeQuickBusy() {
    for (int i = 0; i < 3; ++i) Run("QUICK 1");
  }
};

TEST_F(Figures, CallsAreTimedAndErrorsToldApart) {
  for (const char* line : {"WORK 30", "WORK 15", "WORK", "SET k v", "LPUSH k x", "BOGUS"})
    Run(line);
  EXPECT_EQ(Line("cmdstat_work"),
            "calls=2,usec=45,usec_per_call=22.50,rejected_calls=1,failed_calls=0");
  EXPECT_EQ(Line("cmdstat_lpush"),
            "calls=1,usec=0,usec_per_call=0.00,rejected_calls=0,failed_calls=1");
  EXPECT_EQ(Line("errorstat_ERR"), "count=2");
  EXPECT_EQ(Line("errorstat_WRONGTYPE"), "count=1");
  EXPECT_EQ(Run("LATENCY HISTOGRAM WORK work"), "[work [calls 2 histogram_usec [16 1 32 2]]]");
  Configure("latency-tracking-info-percentiles", "0 100");
  EXPECT_EQ(Line("latency_percentiles_usec_work"), "p0=15.103,p100=30.000");

  Run("CONFIG RESETSTAT");
  for (const char* name : {"cmdstat_work", "errorstat_ERR", "eventstat_set"}) {
    EXPECT_EQ(Line(name), "absent");
  }
}

TEST_F(Figures, SampledCallsAreAllCounted) {
  for (int i = 0; i < 1000; ++i) Run("QUICK 3");
  EXPECT_THAT(Line("cmdstat_quick"), StartsWith("calls=1000,usec=3000,"));
  for (int i = 0; i < 77; ++i) Run("QUICK 3");
  EXPECT_EQ(Run("LATENCY HISTOGRAM quick"), "[quick [calls 1077 histogram_usec [4 1077]]]");
}

TEST_F(Figures, CallsThatComeSeldomAreAllTimed) {
  for (int micros = 1; micros <= 10; ++micros) {
    Skip(1);
    Run(fmt::format("QUICK {}", micros));
  }
  EXPECT_THAT(Line("cmdstat_quick"), StartsWith("calls=10,usec=55,"));
}

TEST_F(Figures, NoSlowCallEscapesAmongSampledOnes) {
  std::vector<std::string> expected;
  for (int round = 0; round < 100; ++round) {
    for (int i = 0; i < round; ++i) Run("QUICK 1");
    Run(fmt::format("QUICK 10000 {}", round));
    expected.push_back(fmt::format("10000 QUICK 10000 {}", round));
  }
  EXPECT_EQ(SlowCommands(), expected);
  EXPECT_THAT(Line("cmdstat_quick"), StartsWith("calls=5050,usec=1004950,"));
}

TEST_F(Figures, ASlowCallInAPipelineIsLoggedWithItsOwnClient) {
  Session other = Connect();
  Session slow = Connect();
  slow.Run("CLIENT SETNAME slow");
  MakeQuickBusy();
  const std::string_view innocent[] = {"QUICK", "0"};
  const std::string_view culprit[] = {"QUICK", "20000"};
  Request requests[] = {
      {&other.client(), innocent}, {&slow.client(), culprit}, {&slow.client(), innocent}};
  engine().Run(requests);
  EXPECT_THAT(SlowCommands(), Contains("20000 QUICK 20000"));
  EXPECT_THAT(Line("cmdstat_quick"), HasSubstr("slowlog_count=1,slowlog_time_ms_sum=20.00,"));
  for (const SlowLog::Item& item : engine().statistics().slow_log.items()) {
    EXPECT_EQ(item.client_name, "slow");
  }
}

TEST_F(Figures, ExecIsLoggedOnlyForWhatItsCommandsDoNotExplain) {
  for (const char* line : {"MULTI", "WORK 12000", "WORK 5", "EXEC"}) Run(line);
  EXPECT_THAT(SlowCommands(), ElementsAre("12000 WORK 12000"));
  Run("SLOWLOG RESET");
  MakeQuickBusy();
  for (const char* line : {"MULTI", "QUICK 15000", "EXEC"}) Run(line);
  EXPECT_THAT(SlowCommands(), ElementsAre("15000 EXEC"));
}

TEST_F(Figures, ALowThresholdHasEveryCallTimed) {
  MakeQuickBusy();
  Configure("slowlog-log-slower-than", "5");
  for (const char* line : {"QUICK 1", "QUICK 4", "QUICK 5", "QUICK 1", "QUICK 7"}) Run(line);
  EXPECT_THAT(SlowCommands(), ElementsAre("5 QUICK 5", "7 QUICK 7"));
}

TEST_F(Figures, ABlockedCommandIsOneCallWithoutItsWait) {
  Session waiter = Connect();
  waiter.Run("BLPOP jobs 0");
  Advance(500);
  Run("RPUSH jobs x");
  EXPECT_EQ(waiter.Received(), "[jobs x]");
  EXPECT_THAT(Line("cmdstat_blpop"), StartsWith("calls=1,usec=0,"));
  EXPECT_EQ(Line("total_commands_processed"), "2");
  EXPECT_THAT(SlowCommands(), IsEmpty());
}

TEST_F(Figures, ErrorCodesAreBoundedAndStayInTheirLine) {
  Run("FAIL 'A:B,C=D and so on'");
  EXPECT_EQ(Line("errorstat_A_B_C_D"), "count=1");
  for (int i = 0; i < 200; ++i) Run(fmt::format("FAIL 'E{} x'", i));
  EXPECT_EQ(engine().statistics().errors.by_code().size(), ErrorCounts::kMaxCodes + 1);
  EXPECT_EQ(Line("errorstat_OTHER"), "count=73");
  EXPECT_EQ(Line("total_error_replies"), "201");
}

TEST_F(Figures, LatencyKeepsTheWorstSpikeOfEachSecond) {
  Run("WORK 50000");
  EXPECT_EQ(Run("LATENCY LATEST"), "[]");
  Configure("latency-monitor-threshold", "10");
  for (const char* line : {"WORK 9999", "WORK 40000", "WORK 20000"}) Run(line);
  Skip(1000);
  Run("WORK 10000");
  Run("QUICK 11000");
  EXPECT_EQ(Run("LATENCY HISTORY command"), "[[1800000000 40] [1800000001 10]]");
  EXPECT_EQ(Run("LATENCY LATEST"), "[[command 1800000001 10 40] [fast-command 1800000001 11 11]]");
  EXPECT_THAT(Run("LATENCY GRAPH command"), StartsWith("command - high 40 ms, low 10 ms"));
  EXPECT_THAT(Run("LATENCY DOCTOR"), HasSubstr("command: spikes 2, mean 25 ms, worst 40 ms"));
  for (int i = 0; i < 200; ++i) Run("WORK 1000000");
  EXPECT_EQ(engine().statistics().latency.histories()["command"].spikes.size(), 160);
  EXPECT_EQ(Run("LATENCY RESET command bogus"), "1");
  EXPECT_EQ(Run("LATENCY RESET"), "1");
}

TEST_F(Figures, EventsAreCountedThoughNobodyListens) {
  for (const char* line : {"SET k v", "SET k w PX 5", "GET nothing"}) Run(line);
  Advance(10);
  EXPECT_EQ(Line("eventstat_set"), "count=2");
  EXPECT_EQ(Line("eventstat_expired"), "count=1");
  EXPECT_EQ(Line("eventstat_keymiss"), "count=1");

  engine().keyspace().observers().Mute(true);
  Run("SET loaded v");
  engine().keyspace().observers().Mute(false);
  EXPECT_EQ(Line("eventstat_set"), "count=2");
}

TEST_F(Figures, SubexpiryFollowsHashesWithFieldDeadlines) {
  const std::pair<const char*, const char*> steps[] = {{"HSET a f 1 g 2", "0"},
                                                       {"HPEXPIRE a 100 FIELDS 1 f", "1"},
                                                       {"EXPIRE a 100", "1"},
                                                       {"COPY a b", "2"},
                                                       {"RENAME b c", "2"},
                                                       {"HPERSIST c FIELDS 1 f", "1"},
                                                       {"HEXPIRE c 50 FIELDS 1 g", "2"},
                                                       {"SET c text KEEPTTL", "1"},
                                                       {"HSETEX d EX 9 FIELDS 1 f 1", "2"},
                                                       {"SET d text", "1"},
                                                       {"HSETEX e EX 9 FIELDS 1 f 1", "2"},
                                                       {"MOVE e 1", "1"}};
  for (const auto& [line, count] : steps) {
    Run(line);
    const InfoLine db{"db0", Line("db0")};
    EXPECT_THAT(db.Parts(), Contains(Pair("subexpiry", count))) << line;
  }
  Advance(200);
  EXPECT_THAT(Line("db0"), HasSubstr("subexpiry=0"));
  EXPECT_THAT(Line("db1"), HasSubstr("subexpiry=1"));
}

}  // namespace
}  // namespace keybell
