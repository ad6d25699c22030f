#include "support/feed_fixture.h"

namespace keybell {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

class FeedRecords : public FeedFixture {};

TEST_F(FeedRecords, AnExpiryWakesAWorkerWithTheValue) {
  Create("MATCH order:* EVENT expired VALUES OLD GROUP workers");
  Run("SET order:17 tickets PX 900");
  Run("SET other x PX 900");
  Session worker = Connect();
  EXPECT_EQ(worker.Run("XREADGROUP GROUP workers w1 BLOCK 0 STREAMS f >"), "");
  Advance(901);
  EXPECT_EQ(worker.Received(),
            "[[f [[1800000000901-0 [seq 1 event expired key order:17 type string "
            "deadline 1800000000900 old tickets]]]]]");
}

TEST_F(FeedRecords, BadDefinitionsNameTheOption) {
  const std::pair<const char*, const char*> cases[] = {
      {"EVENT expird", "invalid EVENT: there is no event \"expird\"; did you mean \"expired\"?"},
      {"EVENT delete", "did you mean \"del\"?"},
      {"EVENT message", "recorded by CHANNEL"},
      {"EVENT set del", "each value of EVENT needs its own EVENT"},
      {"VALUE NEW", "unknown option \"VALUE\"; did you mean VALUES?"},
      {"VALUES ALL", "invalid VALUES: it takes NEW, OLD or BOTH"},
      {"VALUES NEW VALUES OLD", "VALUES is given twice"},
      {"RETAIN -1", "invalid RETAIN"},
      {"RETAIN 9223372036854775807", "invalid RETAIN"},
      {"MAXBYTES 0", "invalid MAXBYTES"},
      {"MAXVALUE 1tb", "invalid MAXVALUE"},
      {"ONFULL BLOCK", "invalid ONFULL"},
      {"GROUP", "GROUP needs a value"},
      {"CHANNEL news EVENT expired", "EVENT is for keys"},
      {"CHANNEL news EXCLUDE x", "EXCLUDE is for keys"}};
  for (const auto& [options, error] : cases) {
    EXPECT_THAT(Run(fmt::format("FEED.CREATE f {}", options)),
                AllOf(StartsWith("-ERR"), HasSubstr(error)));
  }
  EXPECT_EQ(Run("DBSIZE"), "0");
}

TEST_F(FeedRecords, CreatingAgainNeedsTheSameMeaningOrReplace) {
  Create("MATCH a* MATCH b* EVENT set GROUP one");
  Run("SET a 1");
  Create("event SET match b* match a* match a* RETAIN 86400 MAXBYTES 256mb GROUP two");
  EXPECT_THAT(Run("FEED.CREATE f MATCH a* EVENT set"), HasSubstr("another MATCH"));
  Create("MATCH c* REPLACE");
  Run("SET a 2");
  Run("SET c 3");
  EXPECT_THAT(Records(), SizeIs(2));
  EXPECT_EQ(Figure("last-seq"), 2);
  EXPECT_THAT(Run("FEED.INFO f"), AllOf(HasSubstr("name one lag 2"), HasSubstr("name two lag 2")));
}

TEST_F(FeedRecords, CoverKeysOfTheirOwnDatabaseOnce) {
  Create("MATCH a* MATCH *z MATCH * EXCLUDE a:secret*");
  EXPECT_THAT(RecordsFor("MSET az 1 a:secret 2 '' 3"),
              ElementsAre("set key=az type=string", "set key= type=string"));
  EXPECT_THAT(RecordsFor("MOVE az 1"), ElementsAre("move_from key=az type=string other=az"));
  Run("SELECT 1");
  EXPECT_THAT(RecordsFor("DEL az"), IsEmpty());
  EXPECT_EQ(Run("FEED.LIST"), "[]");
}

TEST_F(FeedRecords, CarryWhatEachChangeWroteAndReplaced) {
  Create("VALUES BOTH");
  const std::pair<const char*, std::vector<std::string>> steps[] = {
      {"SET k a", {"set key=k type=string value=a"}},
      {"APPEND k b", {"append key=k type=string value=ab old=a"}},
      {"SET k ''", {"set key=k type=string value= old=ab"}},
      {"HSET h a 1 a 2 b 3", {"hset key=h type=hash value.a=2 value.b=3"}},
      {"HSET h a 4 c 5 a 6", {"hset key=h type=hash value.c=5 value.a=6 old.a=2"}},
      {"HDEL h b x", {"hdel key=h type=hash old.b=3"}},
      {"RENAME h k",
       {"rename_from key=h type=hash other=k old.a=6 old.c=5",
        "rename_to key=k type=hash other=h value.a=6 value.c=5 old="}},
      {"SET k v", {"set key=k type=string value=v old.a=6 old.c=5"}},
      {"SADD s 1 1 a", {"sadd key=s type=set value.1= value.a="}},
      {"SPOP s 5", {"spop key=s type=set old.1= old.a=", "del key=s type=set"}},
      {"ZADD z 1.5 a 2 b", {"zadd key=z type=zset value.a=1.5 value.b=2"}},
      {"ZINCRBY z 1 a", {"zincr key=z type=zset value.a=2.5 old.a=1.5"}},
      {"ZPOPMIN z", {"zpopmin key=z type=zset old.b=2"}},
      {"RPUSH l a b c d", {"rpush key=l type=list value.0=a value.1=b value.2=c value.3=d"}},
      {"LSET l 1 x", {"lset key=l type=list value.0=x old.0=b"}},
      {"LTRIM l 1 2", {"ltrim key=l type=list old.0=a old.1=d"}},
      {"LMOVE l l LEFT RIGHT", {"rpush key=l type=list value.0=x", "lpop key=l type=list old.0=x"}},
      {"DEL l", {"del key=l type=list old.0=c old.1=x"}},
      {"XADD x * a b", {"xadd key=x type=stream"}},
      {"SET k w NX", {}},
      {"MSETEX 1 k w PX 5",
       {"expire key=k type=string deadline=1800000000005", "set key=k type=string value=w old=v"}}};
  for (const auto& [line, records] : steps) EXPECT_EQ(RecordsFor(line), records) << line;
}

TEST_F(FeedRecords, OmitValuesOverTheirOwnLimit) {
  Create("VALUES BOTH MAXVALUE 4");
  Run("FEED.CREATE roomy VALUES NEW");
  EXPECT_THAT(RecordsFor("SET k abcd"), ElementsAre("set key=k type=string value=abcd"));
  EXPECT_THAT(RecordsFor("SET k e"), ElementsAre("set key=k type=string omitted=5"));
  EXPECT_THAT(RecordsFor("HSET h ab cd e f"), ElementsAre("hset key=h type=hash omitted=6"));
  EXPECT_THAT(Records("roomy").back().fields, HasSubstr("value.ab=cd value.e=f"));
}

TEST_F(FeedRecords, WhatACommandOverwritesOfItsOwnDoesNotCountAgainstTheLimit) {
  Create("VALUES OLD MAXVALUE 4");
  EXPECT_THAT(RecordsFor("HSET h a passing a b c d"), ElementsAre("hset key=h type=hash"));
  EXPECT_THAT(RecordsFor("HSET h a passing a x c y"),
              ElementsAre("hset key=h type=hash old.a=b old.c=d"));
}

TEST_F(FeedRecords, EveryDeadlineGivesOneExpiry) {
  Create("EVENT expired EVENT hexpired EVENT del VALUES OLD");
  Run("SET a 1");
  EXPECT_THAT(RecordsFor("PEXPIREAT a 7"),
              ElementsAre("expired key=a type=string deadline=7 old=1"));
  EXPECT_THAT(RecordsFor("SET a 2 PXAT 8"),
              ElementsAre("expired key=a type=string deadline=8 old=2"));
  EXPECT_THAT(RecordsFor("INCREX a BYINT 3 PXAT 8"),
              ElementsAre("expired key=a type=string deadline=8 old=3"));
  Run("HSET h x 1 y 2 z 3");
  EXPECT_THAT(RecordsFor("HPEXPIREAT h 9 FIELDS 1 x"),
              ElementsAre("hexpired key=h type=hash deadline=9 old.x=1"));
  Run("HPEXPIRE h 5 FIELDS 1 y");
  Run("SET a 3 PX 6");
  Skip(10);
  EXPECT_THAT(RecordsFor("SET a 4"),
              ElementsAre("expired key=a type=string deadline=1800000000006 old=3"));
  RunJobs();
  EXPECT_THAT(Take(), ElementsAre("hexpired key=h type=hash deadline=1800000000005 old.y=2"));
}

TEST_F(FeedRecords, FlushesAndNewDefinitionsFirstExpireWhatIsOverdue) {
  Create("MATCH a* EVENT expired GROUP g");
  Run("SET a1 v PX 1");
  Run("SET a2 v PX 1000");
  Skip(2);
  EXPECT_THAT(RecordsFor("FLUSHALL"), ElementsAre(StartsWith("expired key=a1"), "flushdb"));
  EXPECT_EQ(Run("KEYS *"), "[f]");
  EXPECT_EQ(Figure("lag"), 2);

  Run("SET a3 v PX 1");
  Skip(2);
  EXPECT_THAT(RecordsFor("FEED.CREATE f MATCH b* REPLACE"),
              ElementsAre(StartsWith("expired key=a3")));
  Run("SELECT 1");
  EXPECT_THAT(RecordsFor("FLUSHDB"), IsEmpty());
}

TEST_F(FeedRecords, RemarksOnlyWhenAskedFor) {
  Create("EVENT new EVENT keymiss EVENT type_changed VALUES BOTH");
  EXPECT_THAT(RecordsFor("GET k"), ElementsAre("keymiss key=k type=none"));
  EXPECT_THAT(RecordsFor("SADD k a"), ElementsAre("new key=k type=set"));
  EXPECT_THAT(RecordsFor("SET k a"), ElementsAre("type_changed key=k type=string"));
}

TEST_F(FeedRecords, MissesFollowTheFeedsThatComeAndGo) {
  Create("");
  Run("FEED.CREATE other EVENT keymiss");
  Run("GET k");
  EXPECT_EQ(Run("XLEN other"), "1");
  Run("FEED.DROP other");
  Create("EVENT keymiss REPLACE");
  EXPECT_THAT(RecordsFor("GET k"), ElementsAre("keymiss key=k type=none"));
}

TEST_F(FeedRecords, ABlockedReaderIsNotWokenByItsOwnMisses) {
  Create("EVENT keymiss");
  Session reader = Connect();
  EXPECT_EQ(reader.Run("XREAD BLOCK 0 STREAMS missing f 0 9999999999999"), "");
  EXPECT_THAT(RecordsFor("GET other"), ElementsAre("keymiss key=other type=none"));
}

TEST_F(FeedRecords, KeepMessagesFromAnyDatabaseButNoNotifications) {
  Configure("notify-keyspace-events", "KEA");
  Connect().Run("PSUBSCRIBE *");
  Create("CHANNEL news.* CHANNEL __key*");
  Run("SET k v");
  Run("SELECT 3");
  Run("PUBLISH news.a one");
  Run("SPUBLISH news.b two");
  Run("PUBLISH sport three");
  EXPECT_THAT(Take(), ElementsAre("message channel=news.a message=one",
                                  "message channel=news.b message=two"));
}

TEST_F(FeedRecords, FeedsRaiseNoEventsButAreWatched) {
  Configure("notify-keyspace-events", "KEAn");
  Session subscriber = Connect();
  subscriber.Run("PSUBSCRIBE __keyspace@0__:f");
  Run("FEED.CREATE all");
  Create("GROUP g");
  Session watcher = Connect();
  watcher.Run("WATCH f");
  for (const char* line : {"SET k v", "XREADGROUP GROUP g c STREAMS f >", "XGROUP CREATE f h 0"}) {
    Run(line);
  }
  EXPECT_THAT(Records("all"), SizeIs(1));
  watcher.Run("MULTI");
  EXPECT_EQ(watcher.Run("EXEC"), "nil");
  Run("FLUSHDB");
  EXPECT_EQ(Run("FEED.DROP f"), "1");
  EXPECT_EQ(subscriber.Received(), "");
}

TEST_F(FeedRecords, NothingButDropChangesAFeed) {
  Create("GROUP g");
  Run("SET k v");
  Run("XREADGROUP GROUP g c STREAMS f >");
  for (const char* line :
       {"DEL k f", "UNLINK f", "SET f v", "MSET a 1 f 2", "EXPIRE f 9", "RENAME f x", "RENAME k f",
        "MOVE f 1", "COPY k f REPLACE", "XADD f * a b", "XTRIM f MAXLEN 0", "XDEL f 1-1",
        "XSETID f 9999999999999-0", "XACKDEL f g IDS 1 1-1", "XDELEX f IDS 1 1-1",
        "SUNIONSTORE f s", "SORT l STORE f", "BITOP NOT f k", "RESTORE f 0 x REPLACE"}) {
    EXPECT_THAT(Run(line), StartsWith("-ERR \"f\" is a feed")) << line;
  }
  EXPECT_THAT(Run("SWAPDB 1 0"), HasSubstr("cannot be swapped"));
  EXPECT_THAT(Run("XGROUP DELCONSUMER f g c"), HasSubstr("1 pending"));

  for (const char* line : {"SELECT 1", "SET k v", "MULTI", "COPY k f DB 0 REPLACE", "SELECT 0",
                           "DEL f", "FEED.CREATE new", "DEL new"}) {
    Run(line);
  }
  EXPECT_THAT(Run("EXEC"), testing::MatchesRegex(".-ERR \"f\".*OK -ERR \"f\".*OK -ERR \"new\".*"));
  EXPECT_THAT(Records(), SizeIs(1));
  EXPECT_EQ(Run("COPY f plain"), "1");
  EXPECT_EQ(Run("DEL plain"), "1");
}

TEST_F(FeedRecords, DroppingEndsTheWaitOfItsWorkers) {
  Create("GROUP g");
  Session worker = Connect();
  worker.Run("XREADGROUP GROUP g c BLOCK 0 STREAMS f >");
  EXPECT_EQ(Run("FEED.DROP f"), "1");
  EXPECT_THAT(worker.Received(), StartsWith("-NOGROUP"));
  Run("SET k v");
  EXPECT_EQ(Run("FEED.DROP k"), "0");
  EXPECT_EQ(Run("KEYS *"), "[k]");
}

TEST_F(FeedRecords, OnlyAStreamOfRecordsIsAdopted) {
  Run("SET string v");
  Run("XADD other * a b");
  EXPECT_THAT(Run("FEED.CREATE string"), HasSubstr("it is a string"));
  EXPECT_THAT(Run("FEED.CREATE other"), HasSubstr("does not start with a rising seq"));

  Run("XADD f 1799999999995-0 seq 3 event set key a");
  Run("XADD f 1799999999998-0 seq 6 event set key a");
  Run("XADD f 1799999999999-0 seq 7 event set key a");
  Create("GROUP g");
  Run("SET k v");
  EXPECT_THAT(Records().back().fields, StartsWith("seq=8 "));
  EXPECT_EQ(Figure("lag"), 4);
  EXPECT_THAT(Run("XREAD STREAMS f 1799999999995-0"), StartsWith("-FEEDGAP"));
  EXPECT_THAT(Run("XREAD STREAMS f 1799999999998-0"), HasSubstr("seq 7"));
  Run("XGROUP DESTROY f g");
  Advance(2000);
  EXPECT_THAT(Records(), SizeIs(4));
}

TEST_F(FeedRecords, EachOfAThousandFeedsGetsOnlyItsOwn) {
  for (int i = 0; i < 1000; ++i) Run(fmt::format("FEED.CREATE f{0} MATCH tenant{0}:*", i));
  Run("MSET tenant7:a 1 tenant77:b 2 nobody 3");
  EXPECT_EQ(InfoField("feeds"), "1000");
  EXPECT_EQ(InfoField("feeds_records_made"), "2");
  EXPECT_THAT(Records("f77"), SizeIs(1));
}

TEST_F(FeedRecords, CreatingNeedsPermissionToReadWhatIsCovered) {
  Run("ACL SETUSER app on nopass ~f %R~order:* %W~secret:* &news.* +@feed");
  Session app = Connect();
  app.Run("AUTH app any");
  for (const char* options :
       {"", "MATCH order*", "MATCH secret:*", "EXCLUDE secret:*", "CHANNEL *"}) {
    EXPECT_THAT(app.Run(fmt::format("FEED.CREATE f {}", options)), StartsWith("-NOPERM"))
        << options;
  }
  EXPECT_EQ(app.Run("FEED.CREATE f MATCH order:eu:* CHANNEL news.*"), "OK");
  EXPECT_THAT(app.Run("FEED.CREATE f REPLACE"), StartsWith("-NOPERM"));
}

TEST_F(FeedRecords, OneSelectorMustAllowAFeedAndAllThatItCovers) {
  Run(R"-(ACL SETUSER app on nopass "(+feed.create ~a*)" "(+feed.create|b1 ~b* &news)")-");
  Session app = Connect();
  app.Run("AUTH app any");
  EXPECT_THAT(app.Run("FEED.CREATE a1 MATCH b*"), StartsWith("-NOPERM"));
  EXPECT_THAT(app.Run("FEED.CREATE a1 MATCH a* CHANNEL news"), StartsWith("-NOPERM"));
  EXPECT_EQ(app.Run("FEED.CREATE b1 MATCH b* CHANNEL news"), "OK");
}

TEST_F(FeedRecords, ARefusalOfWhatIsCoveredIsLikeAnyOther) {
  Run("ACL SETUSER app on nopass ~app:* +@all");
  EXPECT_EQ(Run("ACL DRYRUN app FEED.CREATE app:f"),
            R"(User app needs permission to read each key that "*" can match)");
  Session app = Connect();
  app.Run("AUTH app any");
  app.Run("MULTI");
  EXPECT_THAT(app.Run("FEED.CREATE app:f MATCH secret:*"), StartsWith("-NOPERM"));
  EXPECT_THAT(app.Run("EXEC"), StartsWith("-EXECABORT"));
  EXPECT_THAT(Run("ACL LOG"), testing::HasSubstr("object secret:*"));
  EXPECT_EQ(InfoField("acl_access_denied_key"), "1");
}

TEST_F(FeedRecords, NamesStayTextInInfo) {
  Run(R"(FEED.CREATE "a,b=1\r\nc:d")");
  EXPECT_THAT(InfoField("feed0"), StartsWith("db=0,name=a%2Cb%3D1%0D%0Ac%3Ad,length=0,"));
  EXPECT_EQ(Run("COMMAND GETKEYS FEED.CREATE f MATCH k"), "[f]");
}

}  // namespace
}  // namespace keybell
