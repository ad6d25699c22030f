// Any text, as a config file or as flags, gives an error or settings and users that CONFIG REWRITE
// writes so that the next start has them again.

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "app/access_config.h"
#include "app/command_line.h"
#include "app/config_text.h"
#include "base/check.h"
#include "engine/acl/acl.h"
#include "engine/engine.h"
#include "support/bounded_server.h"
#include "support/target.h"

namespace keybell {
namespace {

struct Configured {
  Status Load(std::string_view text) {
    KB_TRY(directives, ParseConfig(text, "f"));
    // It would read one of this machine's files.
    if (std::ranges::count(directives, "aclfile", &Directive::name) > 0) return Error("aclfile");
    KB_TRY(Configure(server.engine().settings(), directives));
    return access.Apply(directives);
  }

  std::map<std::string, std::string> Describe() {
    std::map<std::string, std::string> all;
    for (const Settings::Row& row : server.engine().settings().all()) {
      if (!row.Has(kFileOnly | kUnbuilt)) all[std::string(row.name)] = row.value.get();
    }
    for (const auto& [name, user] : server.engine().acl().users().all()) {
      all["user " + name] = user.Describe();
    }
    return all;
  }

  BoundedServer server;
  AccessConfig access{server.engine()};
  std::vector<Directive> directives;
};

struct ConfigTarget final : FuzzTarget {
  void Check(std::string_view input) override {
    std::vector<std::string_view> words;
    for (std::string_view rest = input; !rest.empty();) words.push_back(TakeUntil(rest, " "));
    std::ignore = CommandLine::Parse(words);
    if (!ParseConfig(input, "f").ok()) return;

    Configured first;
    if (!first.Load(input).ok()) return;
    Engine& engine = first.server.engine();
    const auto expected = first.Describe();
    EXPECT_EQ(RewriteConfig(input, "f", first.directives, engine.settings()), input);
    const std::string settings = RewriteConfig("", "f", {}, engine.settings());
    const Result<std::string> text = RewriteUsers(settings, "f", {}, engine);
    KB_CHECK(text.ok());

    Configured second;
    EXPECT_EQ(second.Load(*text).message(), "") << *text;
    EXPECT_EQ(second.Describe(), expected) << *text;
  }

  // Each setting with its default.
  std::vector<std::string> Examples() const override {
    constexpr size_t kEnough = 100;
    std::vector<std::string> texts(1);
    BoundedServer server;
    for (const Settings::Row& row : server.engine().settings().all()) {
      if (texts.back().size() > kEnough) texts.emplace_back();
      texts.back() += fmt::format("{} {}\n", row.name, SpellValue(row, row.default_value));
    }
    return texts;
  }
};

const bool kAdded = AddTarget<ConfigTarget>("config", 30);

}  // namespace
}  // namespace keybell
