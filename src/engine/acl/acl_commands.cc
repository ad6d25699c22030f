#include "engine/acl/acl_commands.h"

#include <algorithm>

#include "engine/acl/acl.h"
#include "engine/acl/categories.h"
#include "engine/acl/passwords.h"
#include "engine/engine.h"

namespace keybell {
namespace {

Users& UsersOf(const Call& call) { return call.engine.acl().users(); }

// For a subcommand that takes one argument or none.
Result<bool> HasArgument(const Call& call) {
  if (call.args.size() <= 3) return call.args.size() == 3;
  return UnknownUse("ACL", call.args[1]);
}

// ACL SETUSER name [rule ...]
Status SetUser(Call& call) {
  KB_TRY(UsersOf(call).Set(call.args[2], call.args_from(3)));
  return call.reply.Ok();
}

// ACL DELUSER name [name ...]
Status DeleteUsers(Call& call) {
  KB_TRY(const int64_t removed, UsersOf(call).Remove(call.args_from(2)));
  return call.reply.Integer(removed);
}

void WriteFields(Reply reply, const Selector& selector) {
  reply.Bulk("commands");
  reply.Bulk(selector.commands.Describe());
  reply.Bulk("keys");
  reply.Bulk(selector.keys.Describe('~'));
  reply.Bulk("channels");
  reply.Bulk(selector.channels.Describe('&'));
}

// ACL GETUSER name
Status GetUser(Call& call) {
  const User* user = UsersOf(call).Find(call.args[2]);
  if (user == nullptr) return call.reply.Null();
  call.reply.Map(6);
  call.reply.Bulk("flags");
  const auto flags = user->Flags();
  call.reply.Set(flags.size());
  for (const std::string_view flag : flags) call.reply.Bulk(flag);
  call.reply.Bulk("passwords");
  call.reply.BulkArray(user->password_hashes);
  WriteFields(call.reply, user->selectors.front());
  call.reply.Bulk("selectors");
  call.reply.Array(user->selectors.size() - 1);
  for (const Selector& selector : std::span(user->selectors).subspan(1)) {
    call.reply.Map(3);
    WriteFields(call.reply, selector);
  }
  return Ok();
}

// ACL LIST
Status List(Call& call) {
  call.reply.Array(UsersOf(call).all().size());
  for (const auto& [name, user] : UsersOf(call).all()) call.reply.Bulk(user.Describe());
  return Ok();
}

// ACL USERS
Status ListNames(Call& call) {
  call.reply.Array(UsersOf(call).all().size());
  for (const auto& [name, user] : UsersOf(call).all()) call.reply.Bulk(name);
  return Ok();
}

// ACL WHOAMI
Status WhoAmI(Call& call) { return call.reply.Bulk(Acl::UserNameOf(call.client)); }

// ACL CAT [category]
Status ListCategory(Call& call) {
  const CommandTable& table = call.engine.commands();
  KB_TRY(const bool has_category, HasArgument(call));
  if (!has_category) return call.reply.BulkArray(CategoriesIn(table));
  const std::string category = ToLower(call.args[2]);
  if (!IsCategory(category, table)) {
    return Error("ERR Unknown category '{}'", call.args[2].substr(0, kLongestEcho));
  }
  std::vector<std::string_view> names;
  for (const auto& command : table.all()) {
    if (IsInCategory(*command, category)) names.push_back(command->name);
  }
  return call.reply.BulkArray(names);
}

// ACL GENPASS [bits]
Status GeneratePassword(Call& call) {
  constexpr int64_t kMostBits = 4096;
  KB_TRY(const bool has_bits, HasArgument(call));
  KB_TRY(const int64_t bits, ToInteger(has_bits ? call.args[2] : "256"));
  if (bits <= 0 || bits > kMostBits) {
    return Error(
        "ERR ACL GENPASS argument must be the number of bits for the output password, a positive "
        "number up to {}",
        kMostBits);
  }
  KB_TRY(const std::string password, RandomPassword((bits + 3) / 4));
  return call.reply.Bulk(password);
}

// ACL LOG [count | RESET]
Status ShowLog(Call& call) {
  DenialLog& log = call.engine.acl().log();
  KB_TRY(const bool has_argument, HasArgument(call));
  if (has_argument && EqualsIgnoringCase(call.args[2], "reset")) {
    log.Clear();
    return call.reply.Ok();
  }
  KB_TRY(const int64_t count, ToInteger(has_argument ? call.args[2] : "10"));
  log.Write(call.reply, std::max<int64_t>(count, 0));
  return Ok();
}

// ACL DRYRUN name command [argument ...]
Status DryRun(Call& call) {
  const User* user = UsersOf(call).Find(call.args[2]);
  if (user == nullptr) return Error("ERR User '{}' not found", call.args[2]);
  const Args words = call.args_from(3);
  const Command* command = call.engine.commands().Identify(words);
  if (command == nullptr) return Error("ERR Command '{}' not found", words[0]);
  if (!command->Accepts(words.size())) return WrongArity(command->name);
  const Denial denial = user->Check(*command, words);
  return denial ? call.reply.Bulk(Explain(denial, *user, true)) : call.reply.Ok();
}

constexpr uint32_t kForAnyone = kNoScript | kLoading | kStale;
constexpr uint32_t kForAdmins = kForAnyone | kAdmin;

// clang-format off
constexpr CommandRow kRows[] = {
    {"acl", nullptr, -2, 0, {}, {},
     "Manages users and what they may do."},
    {"acl|setuser", SetUser, -3, kForAdmins, {}, {},
     "Applies rules to a user, and first makes it if it is new."},
    {"acl|deluser", DeleteUsers, -3, kForAdmins, {}, {},
     "Removes users, and closes their connections."},
    {"acl|getuser", GetUser, 3, kForAdmins, {}, {},
     "Gives a user's flags, password hashes and permissions."},
    {"acl|list", List, 2, kForAdmins, {}, {},
     "Gives every user as a line of an ACL file."},
    {"acl|users", ListNames, 2, kForAdmins, {}, {},
     "Names all users."},
    {"acl|whoami", WhoAmI, 2, kForAnyone, {}, {},
     "Names this connection's user."},
    {"acl|cat", ListCategory, -2, kForAnyone, {}, {},
     "Names the categories, or the commands of one."},
    {"acl|genpass", GeneratePassword, -2, kForAnyone, {}, {},
     "Makes a random password, of 256 bits unless told otherwise."},
    {"acl|log", ShowLog, -2, kForAdmins, {}, {},
     "Gives the latest refused logins and commands, or forgets them."},
    {"acl|dryrun", DryRun, -4, kForAdmins, {}, {},
     "Tells whether a user may run a command, without running it."},
};
// clang-format on

}  // namespace

void AddAclCommands(CommandTable& table) { table.Add(Group::kServer, kRows); }

}  // namespace keybell
