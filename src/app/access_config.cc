#include "app/access_config.h"

#include <map>
#include <set>
#include <vector>

#include "app/config_text.h"
#include "app/files.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/acl/acl.h"
#include "engine/engine.h"

namespace keybell {
namespace {

constexpr size_t kMostErrorsShown = 10;

constexpr std::string_view kNoFile =
    "ERR This Redis instance is not configured to use an ACL file. You may want to specify users "
    "via the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a Redis "
    "configuration file set) in order to store users in the Redis configuration.";

// A directive that AccessConfig::Apply reads, since it needs the words apart.
Setting ReadByApply(std::string_view name, std::string_view summary) {
  return {name,
          {[] { return std::string(); }, [](std::string_view) { return Ok(); }},
          summary,
          kFileOnly | kManyWords | kSecret};
}

Status AddUserOfLine(Users::ByName& found, const Users& users, std::span<const std::string> words,
                     const std::string& file, size_t line) {
  if (!EqualsIgnoringCase(words[0], "user") || words.size() < 2) {
    return Error("{}:{} should start with user keyword followed by the username", file, line);
  }
  if (found.contains(words[1])) {
    return Error("Duplicate user '{}' found on line {}", words[1], line);
  }
  Result<User> user = users.Parse(words.subspan(1));
  if (!user.ok()) return Error("{}:{}: {}", file, line, user.message());
  found.emplace(words[1], *std::move(user));
  return Ok();
}

Result<Users::ByName> ParseAclFile(std::string_view text, const std::string& file,
                                   const Users& users) {
  KB_TRY(const std::vector<std::string> lines, LinesOf(text, file));
  Users::ByName found;
  std::string errors;
  size_t error_count = 0;
  for (size_t i = 0; i < lines.size() && error_count < kMostErrorsShown; ++i) {
    const std::vector<std::string> words = SplitRules(lines[i]);
    if (words.empty() || words[0].starts_with('#')) continue;
    if (const Status added = AddUserOfLine(found, users, words, file, i + 1); !added.ok()) {
      errors.append(added.message()).append(". ");
      ++error_count;
    }
  }
  if (errors.empty()) return found;
  return Error(
      "{}WARNING: ACL errors detected, no change to the previously active ACL rules was performed",
      errors);
}

// A flag may give them all as one word.
std::vector<std::string> UserWords(const Directive& directive) {
  return directive.values.size() == 1 ? SplitRules(directive.values[0]) : directive.values;
}

Result<Users::ByName> UsersOfDirectives(std::span<const Directive> directives, const Users& users) {
  Users::ByName found;
  std::set<std::pair<bool, std::string>> seen;  // a flag may replace a file's user
  for (const Directive& directive : directives) {
    if (directive.name != "user") continue;
    Result<User> user = users.Parse(UserWords(directive));
    if (!user.ok()) return directive.Refuse(user.message());
    const std::string name = user->name;
    if (!seen.emplace(directive.file.empty(), name).second) {
      return directive.Refuse("this user is defined twice");
    }
    found.insert_or_assign(name, *std::move(user));
  }
  return found;
}

void Install(Users::ByName found, Engine& engine) {
  Users& users = engine.acl().users();
  users.Replace(std::move(found));
  const std::string password = engine.settings().Find("requirepass")->value.get();
  if (password.empty() || users.default_user().Accepts(password)) return;
  Log(LogLevel::kWarning,
      "requirepass has no effect, since a 'user default' line overrides it. To change the "
      "password, change that line");
}

Status RenameCommands(std::span<const Directive> directives, CommandTable& table) {
  for (const Directive& directive : directives) {
    if (directive.name != "rename-command") continue;
    if (directive.values.size() != 2) {
      return directive.Refuse("takes a command and its new name, which \"\" makes none");
    }
    const Status renamed = table.Rename(directive.values[0], directive.values[1]);
    if (!renamed.ok()) return directive.Refuse(renamed.message());
  }
  return Ok();
}

// Quotes mean something in a config file, unlike in an ACL file.
std::string ConfigLineOf(const User& user) {
  std::string line;
  for (const std::string& word : SplitRules(user.Describe())) {
    const bool plain = SplitWords(word) == std::vector{word};
    line.append(line.empty() ? "" : " ").append(plain ? word : Quote(word));
  }
  return line;
}

}  // namespace

AccessConfig::AccessConfig(Engine& engine) : engine_(engine) {
  constexpr uint32_t kFlags = kAdmin | kNoScript | kLoading | kStale;
  // clang-format off
  static constexpr CommandRow kRows[] = {
      {"acl|load", Method<&AccessConfig::Load>, 2, kFlags, {}, {},
       "Replaces all users with those of the ACL file, unless it has an error."},
      {"acl|save", Method<&AccessConfig::Save>, 2, kFlags, {}, {},
       "Writes all users to the ACL file."},
  };
  // clang-format on
  engine.commands().Add(Group::kServer, kRows, this);
  Settings& settings = engine.settings();
  settings.Add({"aclfile", TextValue(file_), "The file that holds the users.", kFixed});
  settings.Add(ReadByApply("user", "A user's name and rules, where there is no aclfile."));
  settings.Add(ReadByApply("rename-command",
                           "A command, and what clients and scripts must call it; \"\" takes it "
                           "from them."));
}

Status AccessConfig::Apply(std::span<const Directive> directives) {
  KB_TRY(RenameCommands(directives, engine_.commands()));
  Users& users = engine_.acl().users();
  KB_TRY(Users::ByName found, UsersOfDirectives(directives, users));
  if (file_.empty()) {
    Install(std::move(found), engine_);
    return Ok();
  }
  if (!found.empty()) return Error("aclfile: cannot be used with user lines; move them to it");
  return ReadUsers();
}

Status AccessConfig::ReadUsers() {
  const Result<std::string> text = ReadFile(file_);
  if (!text.ok()) return Error("Error loading ACLs, opening file '{}': {}", file_, text.message());
  Users& users = engine_.acl().users();
  KB_TRY(Users::ByName found, ParseAclFile(*text, file_, users));
  Install(std::move(found), engine_);
  return Ok();
}

// ACL LOAD
Status AccessConfig::Load(Call& call) {
  if (file_.empty()) return Error(kNoFile);
  if (const Status read = ReadUsers(); !read.ok()) return Error("ERR {}", read.message());
  return call.reply.Ok();
}

// ACL SAVE
Status AccessConfig::Save(Call& call) {
  if (file_.empty()) return Error(kNoFile);
  std::string text;
  for (const auto& [name, user] : engine_.acl().users().all()) text += user.Describe() + '\n';
  const Status saved = ReplaceFile(file_, text);
  if (saved.ok()) return call.reply.Ok();
  Log(LogLevel::kWarning, "ACL SAVE failed: {}: {}", file_, saved.message());
  return Error(
      "ERR There was an error trying to save the ACLs. Please check the server logs for more "
      "information");
}

Result<std::string> RewriteUsers(std::string_view text, const std::string& file,
                                 std::span<const Directive> directives, Engine& engine) {
  if (!engine.settings().Find("aclfile")->value.get().empty()) return std::string(text);
  Users& users = engine.acl().users();
  std::map<size_t, std::string> changes;
  std::set<const User*> written;
  for (const Directive& directive : directives) {
    if (directive.name != "user") continue;
    const std::vector<std::string> words = UserWords(directive);
    const User* user = words.empty() ? nullptr : users.Find(words[0]);
    const bool stays = user != nullptr && written.insert(user).second;
    const Result<User> given = users.Parse(words);
    if (stays && given.ok() && given->Describe() == user->Describe()) continue;
    if (directive.file != file) {
      return directive.Refuse("this user has changed, and included files are not rewritten");
    }
    changes[directive.line] = stays ? ConfigLineOf(*user) : "";
  }
  const std::string implicit = users.ImplicitDefault().Describe();
  std::vector<std::string> additions;
  for (const auto& [name, user] : users.all()) {
    if (!written.contains(&user) && user.Describe() != implicit) {
      additions.push_back(ConfigLineOf(user));
    }
  }
  return EditLines(text, changes, std::move(additions));
}

}  // namespace keybell
