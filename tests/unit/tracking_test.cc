#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

#include "base/random.h"
#include "engine/engine.h"
#include "support/client_fixture.h"

namespace keybell {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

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

}  // namespace
}  // namespace keybell
