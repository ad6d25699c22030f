#include "engine/engine.h"
#include "support/server_fixture.h"

namespace keybell {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

class Admission : public ServerFixture {
 protected:
  Result<Client*> ConnectFromAfar() {
    return engine().clients().Connect({.address = "192.0.2.1:4000", .on_this_host = false});
  }
};

TEST_F(Admission, APasswordHoldsBackNewClients) {
  Configure("requirepass", "secret");
  Session guest = Connect();
  EXPECT_THAT(guest.Run("SET k v"), StartsWith("-NOAUTH"));
  EXPECT_THAT(guest.Run("HELLO 3"), StartsWith("-NOAUTH HELLO must be called"));
  EXPECT_EQ(guest.client().protocol, Protocol::kResp2);
  EXPECT_EQ(Run("EXISTS k"), "0");
  EXPECT_EQ(guest.Run("AUTH secret"), "OK");
  EXPECT_EQ(guest.Run("SET k v"), "OK");
}

TEST_F(Admission, OnlyTheWholePasswordOfTheDefaultUserServes) {
  Configure("requirepass", "secret");
  Session guest = Connect();
  for (const char* attempt :
       {"AUTH ''", "AUTH secre", "AUTH secretsecret", "AUTH Secret", R"(AUTH "secret\x00")",
        "AUTH DEFAULT secret", "HELLO 3 AUTH default secreT"}) {
    EXPECT_THAT(guest.Run(attempt), StartsWith("-WRONGPASS")) << attempt;
    EXPECT_THAT(guest.Run("PING"), StartsWith("-NOAUTH")) << attempt;
  }
  EXPECT_THAT(guest.Run("HELLO 3 AUTH default secret"), StartsWith("{server"));
  EXPECT_EQ(guest.Run("PING"), "PONG");
}

TEST_F(Admission, ResetLogsOutButAWrongPasswordDoesNot) {
  Configure("requirepass", "secret");
  EXPECT_THAT(Run("AUTH wrong"), StartsWith("-WRONGPASS"));
  EXPECT_EQ(Run("PING"), "PONG");
  EXPECT_EQ(Run("RESET"), "RESET");
  EXPECT_THAT(Run("PING"), StartsWith("-NOAUTH"));
}

TEST_F(Admission, ProtectedModeRefusesOtherHostsUntilThereIsAPassword) {
  EXPECT_THAT(ConnectFromAfar().message(), StartsWith("DENIED"));
  EXPECT_EQ(InfoField("rejected_connections"), "1");
  Configure("requirepass", "secret");
  auto client = ConnectFromAfar();
  ASSERT_TRUE(client.ok());
  EXPECT_THAT(Session(engine(), **client).Run("PING"), StartsWith("-NOAUTH"));
}

TEST_F(Admission, ProtectedModeCanBeSwitchedOff) {
  Configure("protected-mode", "no");
  EXPECT_TRUE(ConnectFromAfar().ok());
}

TEST_F(Admission, MaxclientsRefusesUntilOneLeaves) {
  Configure("maxclients", "2");
  Session second = Connect();
  EXPECT_EQ(engine().clients().Connect({}).message(), "ERR max number of clients reached");
  second.Close();
  EXPECT_TRUE(engine().clients().Connect({}).ok());
}

using ClientCommands = ServerFixture;

TEST_F(ClientCommands, ListShowsWhatEachClientIsDoing) {
  Session other = Connect();
  for (const char* line : {"HELLO 3 SETNAME shop", "CLIENT SETINFO lib-name mine", "SELECT 4",
                           "WATCH a b", "MULTI", "GET a"}) {
    other.Run(line);
  }
  Connect().Run("PSUBSCRIBE a* b*");
  Skip(3000);
  EXPECT_THAT(Run("CLIENT LIST ID 2"),
              AllOf(StartsWith("id=2 "), HasSubstr(" name=shop age=3 "),
                    HasSubstr(" flags=x db=4 sub=0 psub=0 ssub=0 multi=1 watch=2 "),
                    HasSubstr(" cmd=get user=default redir=-1 resp=3 lib-name=mine ")));
  EXPECT_THAT(Run("CLIENT LIST TYPE pubsub"),
              AllOf(StartsWith("id=3 "), HasSubstr(" flags=P db=0 sub=0 psub=2 ")));
  EXPECT_THAT(Run("CLIENT LIST TYPE normal"), AllOf(HasSubstr("\nid=2 "), Not(HasSubstr("id=3 "))));
}

TEST_F(ClientCommands, KillChoosesByAgeAndAddress) {
  const Session old = Connect();
  Skip(10'000);
  const Session young = Connect();
  young.client().peer.address = "127.0.0.1:4000";
  EXPECT_EQ(Run("CLIENT KILL MAXAGE 10"), "1");
  EXPECT_EQ(old.client().state, Client::State::kDropped);
  EXPECT_EQ(young.client().state, Client::State::kReady);
  EXPECT_EQ(Run("CLIENT KILL 127.0.0.1:4000"), "OK");
  EXPECT_EQ(young.client().state, Client::State::kDropped);
  EXPECT_THAT(Run("CLIENT LIST"), Not(HasSubstr("\nid=")));
}

using ServerCommands = ServerFixture;

TEST_F(ServerCommands, TimeAndUptimeFollowTheClock) {
  Skip(86'400'250);
  EXPECT_EQ(Run("TIME"), "[1800086400 250000]");
  EXPECT_EQ(InfoField("uptime_in_seconds"), "86400");
  EXPECT_EQ(InfoField("uptime_in_days"), "1");
}

TEST_F(ServerCommands, ShutdownStopsUnlessItWasToSaveAndCannot) {
  engine().BeforeStop([](const StopRequest& request) {
    return request.save.value_or(true) ? Error("the disk is full") : Ok();
  });
  EXPECT_THAT(Run("SHUTDOWN SAVE"), StartsWith("-ERR Errors trying to SHUTDOWN"));
  EXPECT_FALSE(engine().stopping());
  EXPECT_THAT(Run("SHUTDOWN NOSAVE NOW"), IsEmpty());
  EXPECT_TRUE(engine().stopping());
}

TEST_F(ServerCommands, InfoCountsKeysHitsAndLateness) {
  Run("SET a v PX 100");
  Run("SET b v PX 300");
  Run("SET c v");
  Run("MGET a b absent");
  EXPECT_EQ(InfoField("db0"), "keys=3,expires=2,avg_ttl=200,subexpiry=0");
  Advance(107);
  EXPECT_EQ(InfoField("keyspace_hits"), "2");
  EXPECT_EQ(InfoField("keyspace_misses"), "1");
  EXPECT_EQ(InfoField("expired_keys"), "1");
  EXPECT_EQ(InfoField("expired_lateness_max_usec"), "7000");
  engine().info().Reset();
  EXPECT_EQ(InfoField("keyspace_hits"), "0");
  EXPECT_EQ(InfoField("expired_lateness_p99_usec"), "0");
}

TEST_F(ServerCommands, TheCommandRateIsThatOfTheLastMoments) {
  for (int tenth = 0; tenth < 30; ++tenth) {
    for (int i = 0; i < 5; ++i) Run("PING");
    Advance(100);
  }
  EXPECT_EQ(InfoField("instantaneous_ops_per_sec"), "50");
  Advance(5000);
  EXPECT_EQ(InfoField("instantaneous_ops_per_sec"), "0");
}

using KeyCommands = ServerFixture;

TEST_F(KeyCommands, AnOverdueKeyExpiresBeforeAnythingLandsOnIt) {
  Run("SET a 1");
  Run("SET b 2 PX 10");
  Skip(11);
  EXPECT_THAT(EventsOf("RENAMENX a b"), ElementsAre("expired b", "rename_from a", "rename_to b"));
  EXPECT_EQ(Run("TTL b"), "-1");
}

TEST_F(KeyCommands, OverdueKeysAreNotListed) {
  Run("MSETEX 2 a 1 b 2 PX 10");
  Skip(11);
  EXPECT_EQ(Run("KEYS *"), "[]");
  EXPECT_EQ(Run("KEYS a"), "[]");
  EXPECT_EQ(Run("RANDOMKEY"), "nil");
}

TEST_F(KeyCommands, AKeyInItsLastMillisecondCanStillBeWritten) {
  Run("SET k 1 PX 1500");
  EXPECT_EQ(Run("TTL k"), "2");
  Skip(1);
  EXPECT_EQ(Run("TTL k"), "1");
  Skip(1499);
  EXPECT_THAT(EventsOf("SET k 2 KEEPTTL"), ElementsAre("set k"));
  EXPECT_EQ(Run("PTTL k"), "0");
}

TEST_F(KeyCommands, LookingAtAKeyIsNoUseOfIt) {
  Run("SET k v");
  Skip(5000);
  for (const char* line : {"TTL k", "TYPE k", "KEYS k", "OBJECT ENCODING k"}) Run(line);
  EXPECT_EQ(Run("OBJECT IDLETIME k"), "5");
  Run("STRLEN k");
  EXPECT_EQ(Run("OBJECT IDLETIME k"), "0");
}

TEST_F(KeyCommands, LcsAgreesWithAPlainTable) {
  Random random(1);
  const auto text = [&random] {
    std::string bytes(random.Below(300), 'a');
    for (char& byte : bytes) byte = "ab\xff"[random.Below(3)];
    return bytes;
  };
  for (int round = 0; round < 30; ++round) {
    const std::string a = text();
    const std::string b = text();
    std::vector table(a.size() + 1, std::vector<int>(b.size() + 1));
    for (size_t i = 0; i < a.size(); ++i) {
      for (size_t j = 0; j < b.size(); ++j) {
        table[i + 1][j + 1] =
            a[i] == b[j] ? table[i][j] + 1 : std::max(table[i][j + 1], table[i + 1][j]);
      }
    }
    Connect().RunWords({"MSET", "a", a, "b", b});
    EXPECT_EQ(Run("LCS a b LEN"), std::to_string(table.back().back()));
  }
}

}  // namespace
}  // namespace keybell
