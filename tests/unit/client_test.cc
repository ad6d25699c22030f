#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "engine/engine.h"
#include "engine/pause.h"
#include "support/server_fixture.h"

namespace keybell {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class ClientFixture : public ServerFixture {
 protected:
  Session Tracked(std::string_view options = "") {
    Session session = Connect();
    session.Run("HELLO 3");
    EXPECT_EQ(session.Run(fmt::format("CLIENT TRACKING on {}", options)), "OK");
    return session;
  }
  std::string Listed(const Session& session) {
    return Run(fmt::format("CLIENT LIST ID {}", session.client().id));
  }
};

using Invalidations = ClientFixture;

TEST_F(Invalidations, EvictionInvalidates) {
  Session cache = Tracked();
  Run("SET k v");
  cache.Run("GET k");
  Run("CONFIG SET maxmemory-policy allkeys-random maxmemory 1");
  RunJobs();
  EXPECT_EQ(cache.Received(), ">[invalidate [k]]");
}

TEST_F(Invalidations, NoLoopStillHearsOfWhatItsCommandFoundOverdue) {
  Session cache = Tracked("NOLOOP");
  Run("RPUSH k old");
  Run("PEXPIRE k 10");
  cache.Run("LRANGE k 0 -1");
  Skip(20);
  EXPECT_EQ(cache.Run("RPUSH k new"), "1 | >[invalidate [k]]");
}

TEST_F(Invalidations, NoLoopHearsOfAKeyThatAnotherAlsoWrote) {
  Session cache = Tracked("BCAST NOLOOP");
  Run("HSET shared theirs 1");
  cache.Run("HSET shared mine 1");
  cache.Run("SET own 1");
  RunJobs();
  EXPECT_EQ(cache.Received(), ">[invalidate [shared]]");
}

TEST_F(Invalidations, NoLoopHearsOfTheFeedThatItsWriteFills) {
  Configure("feeds-without-log", "yes");
  ASSERT_EQ(Run("FEED.CREATE changes MATCH order:*"), "OK");
  Session cache = Tracked("BCAST NOLOOP");
  cache.Run("XADD order:1 * f v");
  RunJobs();
  EXPECT_EQ(cache.Received(), ">[invalidate [changes]]");
}

TEST_F(Invalidations, OptInReachesABlockedRead) {
  Session cache = Tracked("OPTIN");
  cache.Run("CLIENT CACHING yes");
  cache.Run("XREAD BLOCK 0 STREAMS s 0");
  Run("XADD s 1-1 f v");
  cache.Collect();
  Run("XADD s 2-1 f v");
  EXPECT_EQ(cache.Received(), ">[invalidate [s]]");
}

TEST_F(Invalidations, NestedPrefixesOfDifferentClientsAllMatch) {
  const std::vector<std::string> prefixes = {"\"\"", "a", "aa", "aab", "ab", "abb", "b", "ba"};
  std::vector<Session> caches;
  caches.reserve(prefixes.size());
  for (const std::string& prefix : prefixes) caches.push_back(Tracked("BCAST PREFIX " + prefix));
  for (const std::string key : {"a", "aa", "aaa", "aac", "aabb", "aba", "abc", "ac", "bb", "0"}) {
    Run("SET " + key + " v");
    RunJobs();
    for (size_t i = 0; i < caches.size(); ++i) {
      const bool matches = i == 0 || key.starts_with(prefixes[i]);
      EXPECT_EQ(caches[i].Received(), matches ? ">[invalidate [" + key + "]]" : "") << prefixes[i];
    }
  }
}

TEST_F(Invalidations, PrefixesAreLimitedAndGoWithTheirClient) {
  Configure("client-query-buffer-limit", "1mb");
  Session cache = Tracked("BCAST PREFIX a PREFIX b");
  EXPECT_THAT(cache.RunWords({"CLIENT", "TRACKING", "on", "BCAST", "PREFIX", "c", "PREFIX",
                              std::string(kMiB, 'd')}),
              StartsWith("-ERR the client's prefixes exceed"));
  EXPECT_EQ(InfoField("tracking_total_prefixes"), "2");
  EXPECT_THAT(Listed(cache), AllOf(HasSubstr(" flags=tB "), HasSubstr(" redir=0 ")));
  Run("SET a 1");
  cache.Close();
  RunJobs();
  EXPECT_EQ(InfoField("tracking_total_prefixes"), "0");
}

TEST_F(Invalidations, BroadcastsShowOnlyKeysThatTheUserMayUse) {
  Run("ACL SETUSER shop on nopass +@all ~item:* %W~log:* (%R~price:* +get)");
  Session cache = Tracked("BCAST");
  cache.Run("AUTH shop any");
  EXPECT_EQ(cache.Run("EXISTS log:1"), "0");
  Run("MSET item:1 v log:1 v price:1 v secret v");
  RunJobs();
  EXPECT_EQ(cache.Received(), ">[invalidate [item:1 log:1 price:1]]");
  Run("SET secret w");
  Run("ACL SETUSER other on");
  RunJobs();
  EXPECT_EQ(cache.Received(), "");
  Run("ACL SETUSER shop resetkeys");
  EXPECT_EQ(cache.Received(), ">[invalidate nil]");
}

TEST_F(Invalidations, LoggingInAsAUserThatHearsLessEmptiesTheCache) {
  Run("ACL SETUSER shop on nopass +@all ~item:*");
  Session cache = Tracked("BCAST");
  EXPECT_EQ(cache.Run("AUTH shop any"), "OK | >[invalidate nil]");
  EXPECT_EQ(cache.Run("AUTH shop any"), "OK");
  EXPECT_EQ(cache.Run("AUTH default any"), "OK");
  EXPECT_THAT(cache.Run("HELLO 3 AUTH shop any"), testing::EndsWith(" | >[invalidate nil]"));
}

TEST_F(Invalidations, TheTableIsNoClientsBuffer) {
  Configure("maxmemory-clients", "200kb");
  Session cache = Tracked();
  for (int i = 0; i < 500; ++i) cache.Run(fmt::format("GET {:01000}", i));
  RunJobs();
  EXPECT_LT(std::stoul(InfoField("mem_clients_normal")), 100'000);
  EXPECT_EQ(InfoField("evicted_clients"), "0");
  cache.Send({"ECHO", std::string(500'000, 'x')});
  RunJobs();
  EXPECT_EQ(InfoField("evicted_clients"), "1");
}

TEST_F(Invalidations, ABrokenRedirectIsReported) {
  Session target = Connect();
  Session cache = Tracked("REDIRECT 2");
  cache.Run("GET k");
  target.Close();
  Run("SET k v");
  EXPECT_EQ(cache.Received(), ">[tracking-redir-broken 2]");
  EXPECT_EQ(cache.Run("CLIENT TRACKINGINFO"),
            "{flags [on broken_redirect] redirect 2 prefixes []}");
  EXPECT_THAT(Listed(cache), AllOf(HasSubstr(" flags=tR "), HasSubstr(" redir=2 ")));
}

TEST_F(Invalidations, NoneEntersTheStreamToAReplica) {
  Session replica = Tracked();
  Session cache = Tracked("REDIRECT 2");
  replica.client().role = Client::Role::kReplica;
  Run("FLUSHALL");
  EXPECT_EQ(replica.Received(), "");
  EXPECT_EQ(cache.Received(), ">[tracking-redir-broken 2]");
}

TEST_F(Invalidations, TheTableKeepsToItsLimit) {
  Configure("tracking-table-max-keys", "10");
  Session cache = Tracked();
  for (int i = 0; i < 25; ++i) cache.SendLine(fmt::format("GET k{}", i));
  EXPECT_EQ(InfoField("tracking_total_keys"), "10");
  EXPECT_EQ(cache.Collect().size(), 25 + 15);
  Configure("tracking-table-max-keys", "3");
  RunJobs();
  EXPECT_EQ(InfoField("tracking_total_keys"), "3");
  EXPECT_EQ(cache.Collect().size(), 7);
}

TEST_F(Invalidations, ClientsThatHaveGoneLeaveNothingBehind) {
  Session staying = Tracked();
  staying.Run("MGET a b");
  for (int i = 0; i < 200; ++i) {
    Session passing = Tracked();
    passing.Run(fmt::format("MGET a k{}", i));
    passing.Close();
  }
  RunJobs();
  EXPECT_EQ(InfoField("tracking_clients"), "1");
  EXPECT_EQ(InfoField("tracking_total_keys"), "2");
  EXPECT_EQ(InfoField("tracking_total_items"), "2");
  Run("SET a 1");
  EXPECT_EQ(staying.Run("RESET"), ">[invalidate [a]] | RESET");
  RunJobs();
  EXPECT_EQ(InfoField("tracking_total_keys"), "0");
}

// What a client library keeps: for each key, the replies to the commands that read it.
struct ModelCache {
  // Takes in all that has arrived. The reply, if there is one, is to `read`.
  void Receive(const std::string& key = "", const std::string& read = "") {
    for (const std::string& message : session.Collect()) {
      if (!message.starts_with(">[invalidate ")) {
        if (!read.empty()) replies[key][read] = message;
      } else if (message == ">[invalidate nil]") {
        replies.clear();
      } else {
        std::erase_if(replies, [&message](const auto& cached) {
          return message.find(cached.first) != std::string::npos;
        });
      }
    }
  }

  std::string options;
  Session session;
  std::map<std::string, std::map<std::string, std::string>> replies;
};

// `@` and `&` stand for keys, and `#` for a number.
struct Family {
  std::vector<std::string> reads;
  std::vector<std::string> writes;
};
// clang-format off
const Family kAnyType = {
    {"EXISTS @", "TYPE @", "PEXPIRETIME @"},
    {"DEL @ &", "PEXPIRE @ #", "PERSIST @", "RENAME @ &", "COPY @ & REPLACE", "MOVE @ 1"}};
const std::vector<Family> kTypes = {
    {{"GET @"}, {"SET @ #", "SET @ # PX #", "INCR @"}},
    {{"HLEN @", "HGET @ f"}, {"HSET @ f # g #", "HSETEX @ PX # FIELDS 1 f #"}},
    {{"LRANGE @ 0 -1"}, {"RPUSH @ #", "LMOVE @ & LEFT RIGHT"}},
    {{"PFCOUNT @"}, {"PFADD @ #"}},
    {{"XLEN @", "XPENDING @ g"},
     {"XGROUP CREATE @ g 0 MKSTREAM", "XADD @ * f v", "XREADGROUP GROUP g c STREAMS @ >"}}};
// clang-format on

class CacheModel : public ClientFixture {
 protected:
  std::string AnyKey() { return fmt::format("k{}", random_.Below(10)); }
  // Each key has a type of its own, so that most commands succeed.
  const Family& FamilyFor(const std::string& key) {
    return random_.Below(5) == 0 ? kAnyType : kTypes[key.back() % kTypes.size()];
  }
  std::string Draw(const std::vector<std::string>& forms, const std::string& key,
                   const std::string& other = "") {
    std::string line;
    for (const char c : forms[random_.Below(forms.size())]) {
      const std::string number = std::to_string(1 + random_.Below(30));
      line += c == '@' ? key : c == '&' ? other : c == '#' ? number : std::string(1, c);
    }
    return line;
  }

  void Read(ModelCache& cache) {
    const bool opt_in = cache.options == "OPTIN";
    const bool excepted = (opt_in || cache.options == "OPTOUT") && random_.Below(2) == 0;
    if (excepted) cache.session.SendLine(opt_in ? "CLIENT CACHING yes" : "CLIENT CACHING no");
    cache.Receive();
    const std::string key = AnyKey();
    const std::string read = Draw(FamilyFor(key).reads, key);
    cache.session.SendLine(read);
    cache.Receive(key, excepted == opt_in ? read : "");
  }

  void Write(ModelCache& cache) {
    const bool transaction = random_.Below(4) == 0;
    if (transaction) cache.session.SendLine("MULTI");
    for (int i = transaction ? 3 : 1; i > 0; --i) {
      const std::string key = AnyKey();
      const std::string other = AnyKey();
      cache.session.SendLine(Draw(FamilyFor(key).writes, key, other));
      if (!cache.options.ends_with("NOLOOP")) continue;
      cache.replies.erase(key);
      cache.replies.erase(other);
    }
    if (transaction) cache.session.SendLine("EXEC");
  }

  void Step(ModelCache& cache) {
    const uint64_t choice = random_.Below(200);
    if (choice < 140) return Read(cache);
    if (choice < 185) return Write(cache);
    if (choice < 197) return Skip(5);
    if (choice < 198) {
      Run(Draw({"FLUSHDB", "SWAPDB 0 1", "CONFIG SET tracking-table-max-keys #"}, ""));
      return;
    }
    cache.session.Close();
    cache = {cache.options, Tracked(cache.options)};
  }

  Random random_{7};
};

TEST_F(CacheModel, NeverServesAStaleReply) {
  std::vector<ModelCache> caches;
  for (const char* options :
       {"", "", "OPTIN", "OPTOUT", "NOLOOP", "BCAST", "BCAST PREFIX k NOLOOP"}) {
    caches.push_back({options, Tracked(options)});
  }
  int hits = 0;
  for (int round = 0; round < 1000; ++round) {
    for (int i = 0; i < 8; ++i) Step(caches[random_.Below(caches.size())]);
    RunJobs();
    for (ModelCache& cache : caches) cache.Receive();
    for (const ModelCache& cache : caches) {
      for (const auto& [key, reads] : cache.replies) {
        for (const auto& [read, reply] : reads) {
          Session fresh = Connect();
          fresh.client().protocol = Protocol::kResp3;
          ASSERT_EQ(fresh.Run(read), reply) << read << " under " << cache.options << " " << round;
          fresh.Close();
          ++hits;
        }
      }
    }
  }
  EXPECT_GT(hits, 10000);
}

using Pausing = ClientFixture;

TEST_F(Pausing, AllCommandsWaitButThoseOfReplication) {
  Session reader = Connect();
  Session replica = Connect();
  Session primary = Connect();
  replica.client().role = Client::Role::kReplica;
  primary.client().role = Client::Role::kPrimary;
  Run("CLIENT PAUSE 1000");
  EXPECT_FALSE(reader.SendLine("PING"));
  EXPECT_TRUE(replica.SendLine("PING"));
  EXPECT_TRUE(primary.SendLine("PING"));
  Advance(999);
  EXPECT_EQ(InfoField("paused_actions"), "all");
  EXPECT_EQ(InfoField("paused_timeout_milliseconds"), "1");
  EXPECT_EQ(InfoField("blocked_clients"), "1");
  EXPECT_FALSE(reader.SendLine("PING"));
  Advance(1);
  EXPECT_EQ(reader.Run("PING"), "PONG");
  EXPECT_EQ(InfoField("paused_actions"), "none");
}

TEST_F(Pausing, AReplicasConnectionCannotUseTheKeys) {
  Session replica = Connect();
  replica.client().role = Client::Role::kReplica;
  Run("CLIENT PAUSE 1000 WRITE");
  for (const char* line : {"SET k v", "GET k", "PUBLISH c m", "EVAL 'return 1' 0"}) {
    EXPECT_EQ(replica.Run(line), "-ERR Replica can't interact with the keyspace");
  }
}

TEST_F(Pausing, ARefusalDoesNotWait) {
  Run("ACL SETUSER shop on nopass +set ~item:*");
  Session shop = Connect();
  shop.Run("AUTH shop any");
  Configure("requirepass", "secret");
  Session guest = Connect();
  Run("CLIENT PAUSE 1000 WRITE");
  EXPECT_THAT(guest.Run("SET k v"), StartsWith("-NOAUTH"));
  EXPECT_THAT(shop.Run("DEL item:1"), StartsWith("-NOPERM"));
  EXPECT_THAT(shop.Run("SET k v"), StartsWith("-NOPERM"));
  EXPECT_FALSE(shop.SendLine("SET item:1 v"));
}

TEST_F(Pausing, AFurtherPauseNeitherShortensNorWeakens) {
  for (const char* line : {"MULTI", "CLIENT PAUSE 1000 ALL", "CLIENT PAUSE 10 WRITE", "EXEC"}) {
    Run(line);
  }
  Advance(500);
  EXPECT_FALSE(Connect().SendLine("GET k"));
}

TEST_F(Pausing, NothingExpiresUntilTheEnd) {
  Run("SET k v PX 10");
  Run("CLIENT PAUSE 100 WRITE");
  TakeEvents();
  Advance(50);
  EXPECT_EQ(Run("GET k"), "nil");
  EXPECT_THAT(TakeEvents(), testing::IsEmpty());
  Advance(50);
  EXPECT_THAT(TakeEvents(), testing::ElementsAre("expired k"));
}

TEST_F(Pausing, TheTransactionThatPausesCanStillReplaceAnOverdueKey) {
  Run("SET k old PX 10");
  Run("SET other old PX 10");
  Skip(20);
  for (const char* line : {"MULTI", "CLIENT PAUSE 100 WRITE", "SET k new"}) Run(line);
  EXPECT_THAT(EventsOf("EXEC"), testing::ElementsAre("expired k", "set k"));
  RunJobs();
  EXPECT_EQ(Run("DBSIZE"), "2");
}

TEST_F(Pausing, ABlockedWriteIsServedOnlyAfterwards) {
  Session worker = Connect();
  worker.Run("BLPOP jobs 0");
  for (const char* line : {"MULTI", "RPUSH jobs x", "CLIENT PAUSE 100 WRITE", "EXEC"}) Run(line);
  Advance(50);
  EXPECT_EQ(worker.Received(), "");
  Run("CLIENT UNPAUSE");
  EXPECT_EQ(worker.Received(), "[jobs x]");
}

TEST_F(Pausing, WaitingIsNoIdleness) {
  Configure("timeout", "1");
  Session writer = Connect();
  Run("CLIENT PAUSE 5000 WRITE");
  EXPECT_FALSE(writer.SendLine("SET k v"));
  Advance(5000);
  Advance(1000);
  EXPECT_EQ(writer.Run("SET k v"), "OK");
}

TEST_F(Pausing, PausesEndIndependently) {
  Pause failover(engine(), Keyspace::Pause::kFailover);
  Session writer = Connect();
  failover.Begin(Pause::Scope::kWrites);
  Run("CLIENT PAUSE 100 WRITE");
  Run("CLIENT UNPAUSE");
  EXPECT_FALSE(writer.SendLine("SET k v"));
  EXPECT_EQ(InfoField("paused_reason"), "failover_in_progress");
  failover.End();
  EXPECT_EQ(writer.Run("SET k v"), "OK");
}

// As on a replica, but with nothing to keep writes away.
class Hiding : public ClientFixture {
 protected:
  void Hide(bool hide) { engine().keyspace().PauseExpiry(Keyspace::Pause::kReplica, hide); }
  // Field `i` is due after 10 * (i % 4 + 1) ms.
  void Fill(std::string_view key, int fields) {
    for (int i = 0; i < fields; ++i) {
      Run(fmt::format("HSETEX {} PX {} FIELDS 1 f{} v{}", key, 10 * (i % 4 + 1), i, i));
    }
  }
  // With the words of each reply in order.
  std::vector<std::vector<std::string>> Survey(int fields) {
    std::vector<std::vector<std::string>> replies;
    for (const std::string& line : std::vector<std::string>{
             "EXISTS h", "TYPE h", "TTL h", "HLEN h", "HGETALL h", "HKEYS h", "HVALS h",
             "HGET h f0", "HMGET h f0 f1 f2 f3", "HEXISTS h f1", "HSTRLEN h f2",
             "HPTTL h FIELDS 2 f0 f3", "HSCAN h 0 COUNT 10000", "SORT_RO names BY nosort GET *->f1",
             fmt::format("HRANDFIELD h {}", fields)}) {
      std::string reply = Run(line);
      std::erase_if(reply, [](char c) { return c == '[' || c == ']'; });
      std::ranges::sort(replies.emplace_back(*SplitWords(reply)));
    }
    return replies;
  }
};

TEST_F(Hiding, ReadsAnswerAsIfTheFieldsHadExpired) {
  Run("RPUSH names h");
  for (const int fields : {8, 600}) {
    Fill("h", fields);
    Skip(1);
    for (int step = 0; step < 4; ++step) {
      Hide(true);
      Skip(10);
      TakeEvents();
      const auto hidden = Survey(fields);
      EXPECT_THAT(TakeEvents(), testing::IsEmpty());
      Hide(false);
      EXPECT_EQ(hidden, Survey(fields)) << fields << " fields, step " << step;
    }
    EXPECT_EQ(Run("EXISTS h"), "0");
  }
}

TEST_F(Hiding, NeitherPicksNorDumpsHaveOverdueFields) {
  Fill("h", 600);
  Hide(true);
  Skip(31);
  for (int i = 0; i < 50; ++i) EXPECT_EQ(std::stoi(Run("HRANDFIELD h").substr(1)) % 4, 3);
  const std::string payload = Run("DUMP h");
  engine().keyspace().KeepOverdue(true);
  ASSERT_EQ(Connect().RunWords({"RESTORE", "copy", "0", payload}), "OK");
  EXPECT_EQ(Run("HLEN copy"), "150");
}

TEST_F(Hiding, AWhollyOverdueHashCanGainAField) {
  Fill("h", 600);
  Hide(true);
  Skip(50);
  EXPECT_EQ(Run("EXISTS h"), "0");
  engine().keyspace().KeepOverdue(true);
  Run("HPEXPIRE h 1000 FIELDS 1 f0");
  engine().keyspace().KeepOverdue(false);
  EXPECT_EQ(Run("HKEYS h"), "[f0]");
}

TEST_F(Hiding, ReadsCopyNoHash) {
  Fill("h", 5000);
  Hide(true);
  Skip(11);
  const auto allocated = [] { return UsedMemory() + FreedMemory(); };
  for (const char* line : {"HGET h f1", "TYPE h", "HLEN h", "HSCAN h 0", "HRANDFIELD h 3"}) {
    const uint64_t before = allocated();
    Run(line);
    EXPECT_LT(allocated() - before, 50'000) << line;
  }
}

TEST_F(Hiding, AWriteExpiresWhatItMeets) {
  Run("SET k old PX 10");
  Fill("h", 2);
  Hide(true);
  Skip(11);
  EXPECT_THAT(EventsOf("SET k new"), testing::ElementsAre("expired k", "set k"));
  EXPECT_THAT(EventsOf("HSET h new v"), testing::ElementsAre("hexpired h f0", "hset h new"));
  Hide(false);
  EXPECT_EQ(Run("DBSIZE"), "2");
  EXPECT_EQ(Run("GET k"), "new");
  EXPECT_EQ(Run("HKEYS h"), "[f1 new]");
}

using ClientModes = ClientFixture;

TEST_F(ClientModes, LabelsAreBounded) {
  for (const char* command :
       {"CLIENT SETNAME", "HELLO 2 SETNAME", "CLIENT SETINFO lib-name", "CLIENT SETINFO lib-ver"}) {
    EXPECT_THAT(Run(fmt::format("{} {:01024}", command, 0)), Not(StartsWith("-")));
    EXPECT_THAT(Run(fmt::format("{} {:01025}", command, 0)), HasSubstr("longer than 1024 bytes"));
  }
}

TEST_F(ClientModes, ReplicasAndDroppedClientsAreNotCounted) {
  Connect().client().role = Client::Role::kReplica;
  Connect().client().role = Client::Role::kPrimary;
  engine().clients().Drop(Connect().client());
  EXPECT_EQ(InfoField("connected_clients"), "2");
}

TEST_F(ClientModes, APeakOfOutputIsRememberedForSomeSeconds) {
  Run("SETRANGE large 500000 x");
  Run("GET large");
  Advance(3999);
  EXPECT_GT(std::stoul(InfoField("client_recent_max_output_buffer")), 500'000);
  Advance(4001);
  EXPECT_LT(std::stoul(InfoField("client_recent_max_output_buffer")), 500'000);
}

TEST_F(ClientModes, ObjectCountsHitsAndMisses) {
  for (const char* line : {"SET k v", "OBJECT ENCODING k", "OBJECT ENCODING no", "OBJECT FREQ no"})
    Run(line);
  EXPECT_EQ(InfoField("keyspace_hits"), "1");
  EXPECT_EQ(InfoField("keyspace_misses"), "2");
}

TEST_F(ClientModes, OnlyRepliesAreSilenced) {
  Session cache = Tracked();
  Run("SETRANGE large 1000000 x");
  cache.SendLine("ECHO before");
  cache.SendLine("CLIENT REPLY off");
  for (const char* line : {"GET large", "DEL large", "BLPOP jobs 0"}) cache.SendLine(line);
  Run("RPUSH jobs x");
  EXPECT_EQ(cache.Run("CLIENT REPLY on"), "before | >[invalidate [large]] | OK");
  EXPECT_EQ(Run("EXISTS large jobs"), "0");
}

TEST_F(ClientModes, ATransactionsReplyStaysWhole) {
  for (const char* line : {"MULTI", "CLIENT REPLY skip", "PING"}) Run(line);
  EXPECT_THAT(Run("EXEC"), AllOf(StartsWith("[-ERR CLIENT REPLY"), testing::EndsWith(" PONG]")));
}

TEST_F(ClientModes, NoEvictExemptsFromTheLimitOnBuffers) {
  Run("SETRANGE large 500000 x");
  Configure("maxmemory-clients", "200kb");
  Session kept = Connect();
  Session evicted = Connect();
  kept.Run("CLIENT NO-EVICT on");
  kept.SendLine("GET large");
  evicted.SendLine("GET large");
  RunJobs();
  EXPECT_EQ(kept.client().state, Client::State::kReady);
  EXPECT_EQ(evicted.client().state, Client::State::kDropped);
}

TEST_F(ClientModes, ResetEndsThem) {
  Session other = Tracked();
  other.Run("CLIENT NO-EVICT on");
  other.Run("CLIENT NO-TOUCH on");
  EXPECT_THAT(Listed(other), HasSubstr(" flags=teT "));
  other.Run("RESET");
  EXPECT_THAT(Listed(other), AllOf(HasSubstr(" flags=N "), HasSubstr(" redir=-1 ")));
}

TEST_F(ClientModes, UsersAreListedAndKilledByName) {
  Run("ACL SETUSER shop on nopass");
  Session shop = Connect();
  Connect();
  shop.Run("AUTH shop any");
  EXPECT_THAT(Listed(shop), HasSubstr(" user=shop "));
  EXPECT_EQ(Run("CLIENT KILL USER shop"), "1");
  EXPECT_EQ(shop.client().state, Client::State::kDropped);
}

TEST_F(ClientModes, RolesAreListedAndKilledByType) {
  Session replica = Connect();
  Session primary = Connect();
  Connect();
  replica.client().role = Client::Role::kReplica;
  primary.client().role = Client::Role::kPrimary;
  EXPECT_THAT(Run("CLIENT LIST TYPE replica"), AllOf(StartsWith("id=2 "), HasSubstr(" flags=S ")));
  EXPECT_THAT(Run("CLIENT LIST TYPE master"), AllOf(StartsWith("id=3 "), HasSubstr(" flags=M ")));
  for (const char* line : {"MULTI", "CLIENT KILL TYPE normal", "CLIENT KILL TYPE pubsub"})
    Run(line);
  EXPECT_EQ(Run("EXEC"), "[1 0]");
  EXPECT_THAT(Run("CLIENT LIST"), Not(HasSubstr("\nid=4 ")));
  EXPECT_EQ(Run("CLIENT KILL TYPE slave"), "1");
  EXPECT_EQ(Run("CLIENT KILL TYPE master"), "1");
}

}  // namespace
}  // namespace keybell
