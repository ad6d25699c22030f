#include "engine/acl/acl.h"

#include "base/glob.h"
#include "engine/engine.h"
#include "support/server_fixture.h"

namespace keybell {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// Every text of up to `longest` of these parts.
std::vector<std::string> AllTexts(const std::vector<std::string>& parts, size_t longest) {
  std::vector<std::string> texts = {""};
  for (size_t begin = 0; longest-- > 0;) {
    for (const size_t end = texts.size(); begin < end; ++begin) {
      for (const std::string& part : parts) texts.push_back(texts[begin] + part);
    }
  }
  return texts;
}

class AccessControl : public ServerFixture {
 protected:
  Acl& acl() { return engine().acl(); }

  const User& Ann(const std::string& rules) {
    EXPECT_EQ(Run("ACL SETUSER ann reset on nopass " + rules), "OK");
    return *acl().users().Find("ann");
  }

  Session LogInAsAnn() {
    Session session = Connect();
    EXPECT_EQ(session.Run("AUTH ann x"), "OK");
    return session;
  }

  bool ConnectsFromAfar() { return engine().clients().Connect({.on_this_host = false}).ok(); }
};

TEST_F(AccessControl, APatternCoversNarrowerOnes) {
  const User& ann = Ann("~order:* %R~*:log ~a*b*c ~id:[0-9]? %W~secret:* &news:* +get");
  const Command& get = *engine().commands().Find("get");
  for (const char* glob :
       {"order:*", "order:1*x", "order:?", "x*y:log", "a*b*c", "abc", "id:[12]x"}) {
    EXPECT_TRUE(Acl::MayReadAll(ann, glob, get)) << glob;
  }
  for (const char* glob : {"*", "order*", "order?*", "*log", "id:??", "secret:1", "news:*"}) {
    EXPECT_FALSE(Acl::MayReadAll(ann, glob, get)) << glob;
  }
  const NameRules& channels = ann.selectors.front().channels;
  EXPECT_TRUE(channels.AllowEveryMatch("news:eu:*", kReadAccess));
  EXPECT_FALSE(channels.AllowEveryMatch("order:*", kReadAccess));
}

TEST_F(AccessControl, NoPatternCoversOneThatMatchesMore) {
  const auto patterns = AllTexts({"a", "b", "*", "?", "[^a]"}, 3);
  const auto names = AllTexts({"a", "b", "c"}, 4);
  for (const std::string& outer : patterns) {
    NameRules rules;
    ASSERT_TRUE(rules.Add(outer, kReadAccess).ok());
    for (const std::string& inner : patterns) {
      if (!rules.AllowEveryMatch(inner, kReadAccess)) continue;
      const Glob glob = *Glob::Compile(inner);
      for (const std::string& name : names) {
        ASSERT_TRUE(!glob.Matches(name) || rules.Allow(name, kReadAccess))
            << outer << " " << inner << " " << name;
      }
    }
  }
}

TEST_F(AccessControl, ASelectorsKeysCountOnlyForItsCommands) {
  const User& ann = Ann("(+get ~a*) (+set ~b*)");
  const Command& get = *engine().commands().Find("get");
  EXPECT_TRUE(Acl::MayReadAll(ann, "a*", get));
  EXPECT_FALSE(Acl::MayReadAll(ann, "b*", get));
}

TEST_F(AccessControl, WhatAUserReadsBackAsMakesTheSameUser) {
  for (const char* rules :
       {"%RW~* ~a", "%R~* ~a %W~*", "+select|0 -@slow +select|1", "~f(x) (& ~)"}) {
    const std::string line = Ann(rules).Describe();
    const Result<User> again = acl().users().Parse(SplitRules(line.substr(line.find("ann"))));
    ASSERT_TRUE(again.ok()) << line;
    EXPECT_EQ(again->Describe(), line);
  }
}

TEST_F(AccessControl, ARuleTakesEffectOnOpenConnections) {
  Ann("~* &* +@all");
  Session ann = LogInAsAnn();
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(ann.Run("BF.EXISTS f a"), "0");
    Run("ACL SETUSER ann -@bloom +@json +ts.add");
    EXPECT_THAT(ann.Run("BF.EXISTS f a"), StartsWith("-NOPERM"));
    Run(round == 0 ? "ACL SETUSER ann +bf.exists" : "ACL SETUSER ann +@all");
  }
}

TEST_F(AccessControl, AUserThatRemovesItselfRunsNoMoreOfItsTransaction) {
  Ann("~* +@all");
  Session ann = LogInAsAnn();
  for (const char* line : {"MULTI", "ACL DELUSER ann", "INCR n"}) ann.Run(line);
  EXPECT_THAT(ann.Run("EXEC"), StartsWith("[1 -NOPERM"));
  EXPECT_EQ(ann.client().state, Client::State::kFinishing);
}

TEST_F(AccessControl, NoChannelIsKeptByChangingUsers) {
  Ann("+@all");
  Session subscriber = Connect();
  subscriber.Run("HELLO 3");
  subscriber.Run("SUBSCRIBE c");
  subscriber.Run("AUTH ann x");
  EXPECT_EQ(Run("PUBLISH c m"), "0");
}

TEST_F(AccessControl, NoChannelIsGainedInsideTheTransactionThatLosesIt) {
  Ann("+@all &c");
  Session ann = LogInAsAnn();
  for (const char* line : {"MULTI", "ACL SETUSER ann resetchannels", "SUBSCRIBE c"}) ann.Run(line);
  EXPECT_THAT(ann.Run("EXEC"), StartsWith("[OK -NOPERM"));
  EXPECT_EQ(Run("PUBLISH c m"), "0");
}

TEST_F(AccessControl, AFailedConfigSetKeepsThePasswords) {
  Run("ACL SETUSER default >one >two");
  for (const char* line :
       {"CONFIG SET requirepass x rdma-port 1", "CONFIG SET requirepass x hz x"}) {
    EXPECT_THAT(Run(line), StartsWith("-ERR"));
    Session guest = Connect();
    EXPECT_THAT(guest.Run("PING"), StartsWith("-NOAUTH"));
    EXPECT_THAT(guest.Run("AUTH x"), StartsWith("-WRONGPASS"));
    EXPECT_EQ(guest.Run("AUTH one"), "OK");
  }
}

TEST_F(AccessControl, ResettingStatisticsBringsNoPasswordBack) {
  Run("CONFIG SET requirepass one");
  Run("ACL SETUSER default >revoked");
  Run("CONFIG RESETSTAT");
  Run("CONFIG SET requirepass two");
  Run("CONFIG RESETSTAT");
  Run("CONFIG SET requirepass one");
  Session guest = Connect();
  EXPECT_THAT(guest.Run("AUTH revoked"), StartsWith("-WRONGPASS"));
  EXPECT_EQ(guest.Run("AUTH one"), "OK");
}

TEST_F(AccessControl, ProtectedModeGoesByTheDefaultUser) {
  Run("ACL SETUSER ann on >secret");
  EXPECT_FALSE(ConnectsFromAfar());
  Run("ACL SETUSER default off");
  EXPECT_THAT(Connect().Run("PING"), StartsWith("-NOAUTH"));
  EXPECT_FALSE(ConnectsFromAfar());
  Run("ACL SETUSER default resetpass");
  EXPECT_TRUE(ConnectsFromAfar());
}

TEST_F(AccessControl, OtherWaysToLogInAreLoggedAndCounted) {
  Run("ACL SETUSER ann >secret");
  Session guest = Connect();
  EXPECT_FALSE(acl().Authenticate("ann", "secret").ok());
  EXPECT_FALSE(acl().LogInWithoutPassword(guest.client(), "ann"));
  EXPECT_EQ(guest.Run("ACL WHOAMI"), "default");
  EXPECT_EQ(InfoField("acl_access_denied_auth"), "1");
  EXPECT_EQ(InfoField("acl_access_denied_tls_cert"), "1");
  Run("ACL SETUSER ann on +acl|whoami");
  EXPECT_EQ((*acl().Authenticate("ann", "secret"))->name, "ann");
  EXPECT_TRUE(acl().LogInWithoutPassword(guest.client(), "ann"));
  EXPECT_EQ(guest.Run("ACL WHOAMI"), "ann");
  guest.Run("PING");
  EXPECT_EQ(InfoField("acl_access_denied_cmd"), "1");
}

TEST_F(AccessControl, TheLogGroupsForAMinuteAndCutsLongNames) {
  Run("AUTH nobody x");
  Skip(60'000);
  Run("AUTH nobody x");
  EXPECT_THAT(Run("ACL LOG 1"), StartsWith("[[count 2 "));
  Skip(60'001);
  Run("AUTH nobody x");
  EXPECT_THAT(Run("ACL LOG 1"), StartsWith("[[count 1 "));
  Run("AUTH " + std::string(9000, 'n') + " x");
  EXPECT_THAT(Run("ACL LOG 1"), HasSubstr(" " + std::string(1024, 'n') + " "));
}

TEST_F(AccessControl, NewPasswordsDifferAndHaveTheirLength) {
  EXPECT_THAT(Run("ACL GENPASS"), testing::MatchesRegex("[0-9a-f]{64}"));
  EXPECT_EQ(Run("ACL GENPASS 9").size(), 3);
  EXPECT_NE(Run("ACL GENPASS"), Run("ACL GENPASS"));
}

}  // namespace
}  // namespace keybell
