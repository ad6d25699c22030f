#include "app/command_line.h"
#include "app/config_text.h"
#include "base/random.h"
#include "engine/engine.h"
#include "support/server_fixture.h"

namespace keybell {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Each as "name|value|value".
std::vector<std::string> Show(const std::vector<Directive>& directives) {
  std::vector<std::string> shown;
  for (const Directive& directive : directives) {
    std::string& text = shown.emplace_back(directive.name);
    for (const std::string& value : directive.values) text += "|" + value;
  }
  return shown;
}

Result<CommandLine> Parse(const std::vector<std::string_view>& words) {
  return CommandLine::Parse(words);
}

TEST(CommandLine, AFlagTakesTheWordsUpToTheNext) {
  const auto line = Parse({"a.conf", "--BIND", "::1", "-::2", "--timeout 5", "--logfile", "", "-"});
  EXPECT_EQ(line->file, "a.conf");
  EXPECT_TRUE(line->reads_standard_input);
  EXPECT_THAT(Show(line->flags), ElementsAre("bind|::1|-::2", "timeout|5", "logfile|"));
}

TEST(CommandLine, AFirstValueMayLookLikeAFlag) {
  EXPECT_THAT(Show(Parse({"--requirepass", "--help", "--save", "--masterauth", "-"})->flags),
              ElementsAre("requirepass|--help", "save", "masterauth|-"));
}

TEST(CommandLine, AStrayWordIsRefusedWithoutBeingRepeated) {
  EXPECT_EQ(Parse({"a.conf", "secret"}).message(),
            "command line: expected --name value at argument 2");
}

TEST(ConfigText, ReadsFilesAsPeopleSaveThem) {
  for (const std::string_view text :
       {"port 1\nrequirepass \"a b\"\n", "port 1\r\nrequirepass 'a b'", "port 1\rrequirepass 'a b'",
        "\xef\xbb\xbfPORT\t1 \n\n \t# it's a note\n\xef\xbb\xbf  RequirePass \"a\\x20b\"\t\n"}) {
    EXPECT_THAT(Show(*ParseConfig(text, "f")), ElementsAre("port|1", "requirepass|a b")) << text;
  }
}

TEST(ConfigText, RefusesUtf16) {
  EXPECT_THAT(ParseConfig(std::string_view("\xff\xfep\0o\0", 6), "f").message(),
              HasSubstr("UTF-16"));
}

class Config : public ServerFixture {
 protected:
  // The error, if any.
  std::string Load(std::string_view text) {
    const auto directives = ParseConfig(text, "f");
    if (!directives.ok()) return std::string(directives.message());
    return std::string(keybell::Configure(engine().settings(), *directives).message());
  }

  std::string Rewrite(std::string_view text) {
    return RewriteConfig(text, "f", *ParseConfig(text, "f"), engine().settings());
  }

  std::string Value(std::string_view name) { return engine().settings().Find(name)->value.get(); }
};

TEST_F(Config, AnErrorNamesFileLineAndCause) {
  EXPECT_EQ(Load("\r\n# note\r\ntimeout soon"),
            "f, line 3: timeout: argument couldn't be parsed into an integer");
  EXPECT_EQ(Load("timeout"), "f, line 1: timeout: the value is missing");
  EXPECT_EQ(Load("timeout 0 # off"), "f, line 1: timeout: a comment needs a line of its own");
  EXPECT_EQ(Load("time-out 5"), "f, line 1: time-out: unknown directive");
  EXPECT_EQ(Load("timeout=5"),
            "f, line 1: timeout=: a space must separate the name from the value");
}

TEST_F(Config, AnErrorNeverShowsASecret) {
  for (const std::string_view text :
       {"requirepass \"sesame", "requirepass open sesame", "requirepass=sesame", "sesame",
        "requirepass:sesame x", "requirepas sesame", "requirepass\xc2\xa0sesame x"}) {
    EXPECT_THAT(Load(text), AllOf(HasSubstr("line 1"), Not(HasSubstr("sesame"))));
  }
}

class MissingFeature : public Config {};

TEST_F(MissingFeature, StopsStartUpByName) {
  EXPECT_EQ(Load("import-mode yes"),
            "f, line 1: import-mode: Keybell has no import mode, so the value must be \"no\"");
}

TEST_F(MissingFeature, MayBeSwitchedOffByALaterLine) {
  EXPECT_EQ(Load("import-mode yes\nimport-mode NO"), "");
}

TEST_F(MissingFeature, IsRefusedByConfigSetWhichThenChangesNothing) {
  EXPECT_THAT(Run("CONFIG SET timeout 5 rdma-port 1"), HasSubstr("'rdma-port') - Keybell has no"));
  EXPECT_EQ(Run("CONFIG GET timeout rdma-port"), "[rdma-port 0 timeout 0]");
}

TEST_F(Config, ProtectedSettingsAreOpenAsFarAsAllowed) {
  std::string name;
  engine().settings().Add({"dbfilename", TextValue(name), "A file.", kProtected});
  Session remote = Connect();
  remote.client().peer.on_this_host = false;
  EXPECT_THAT(Run("CONFIG SET dbfilename a"), HasSubstr("protected"));
  Configure("enable-protected-configs", "local");
  EXPECT_EQ(Run("CONFIG SET dbfilename a"), "OK");
  EXPECT_THAT(remote.Run("CONFIG SET dbfilename b"), HasSubstr("protected"));
  Configure("enable-protected-configs", "yes");
  EXPECT_EQ(remote.Run("CONFIG SET dbfilename b"), "OK");
}

TEST_F(Config, ResetStatClearsCounters) {
  Run("NOPE");
  EXPECT_EQ(InfoField("total_error_replies"), "1");
  Run("CONFIG RESETSTAT");
  EXPECT_EQ(InfoField("total_error_replies"), "0");
}

class Rewriting : public Config {};

TEST_F(Rewriting, LeavesAloneWhatStillHolds) {
  const std::string text =
      "\xef\xbb\xbf# note\r\n\tProto-Max-Bulk-Len  1gb\r\n\nhz 1\nhz '2'\n"
      "client-output-buffer-limit normal 1mb 0 0\nclient-output-buffer-limit pubsub 2mb 0 0";
  ASSERT_EQ(Load(text), "");
  EXPECT_EQ(Rewrite(text), text);
  EXPECT_EQ(Value("proto-max-bulk-len"), "1073741824");
}

TEST_F(Rewriting, ChangesLinesInPlaceAndAppendsTheRest) {
  const std::string text =
      "# a\r\nhz 1\r\n  hz 2\r\nfrom-the-future 1\r\nslave-lazy-flush yes\r\n# z";
  Run("CONFIG SET hz 3 timeout 9");
  const std::string rewritten = Rewrite(text);
  EXPECT_EQ(rewritten,
            "# a\r\n  hz 3\r\nfrom-the-future 1\r\nslave-lazy-flush no\r\n# z\r\n"
            "# Added by CONFIG REWRITE\r\ntimeout 9\r\n");
  EXPECT_EQ(Rewrite(rewritten), rewritten);
  Run("CONFIG SET maxclients 5");
  EXPECT_EQ(Rewrite(rewritten), rewritten + "maxclients 5\r\n");
}

TEST_F(Rewriting, OverridesAnIncludedFileAfterIt) {
  const std::vector<Directive> directives = {{"hz", {"1"}, "f", 1}, {"hz", {"2"}, "other", 1}};
  Run("CONFIG SET hz 1");
  EXPECT_EQ(RewriteConfig("hz 1\ninclude other\n", "f", directives, engine().settings()),
            "include other\n# Added by CONFIG REWRITE\nhz 1\n");
}

TEST_F(Rewriting, AnyValueReadsBack) {
  constexpr std::string_view kBytes{"a \"'\\#\n\r\t\0\xff", 11};
  Random random(1);
  std::string text;
  for (int round = 0; round < 300; ++round) {
    std::string value(random.Below(6), ' ');
    for (char& c : value) c = kBytes[random.Below(kBytes.size())];
    for (const char* name : {"requirepass", "rdma-bind"}) Configure(name, value);
    text = Rewrite(text);
    for (const char* name : {"requirepass", "rdma-bind"}) Configure(name, "");
    ASSERT_EQ(Load(text), "") << text;
    ASSERT_EQ(Value("requirepass"), value) << text;
    ASSERT_EQ(Value("rdma-bind"), value) << text;
  }
}

TEST_F(Rewriting, EveryDefaultReadsBack) {
  for (const Settings::Row& setting : engine().settings().all()) {
    if (setting.Has(kFileOnly)) continue;
    EXPECT_EQ(Load(fmt::format("{} {}", setting.name, SpellValue(setting, setting.default_value))),
              "");
    EXPECT_EQ(setting.value.get(), setting.default_value) << setting.name;
  }
}

}  // namespace
}  // namespace keybell
