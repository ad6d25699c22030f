#include "engine/acl/acl.h"

#include <algorithm>

#include "base/text.h"
#include "engine/admin/client_description.h"
#include "engine/engine.h"

namespace keybell {
namespace {

using enum Denial::Reason;

constexpr std::string_view kWrongPassword =
    "WRONGPASS invalid username-password pair or user is disabled.";

Status NoPermission(const Denial& denial, const User& user) {
  return Error("NOPERM {}", Explain(denial, user, false));
}

}  // namespace

std::string Explain(const Denial& denial, const User& user, bool in_full) {
  if (denial.reason == kCommand) {
    return fmt::format("User {} has no permissions to run the '{}' command", user.name,
                       *denial.object);
  }
  const std::string_view kind = denial.reason == kKey ? "key" : "channel";
  if (denial.is_pattern) {
    return fmt::format("User {} needs permission to read each {} that {} can match", user.name,
                       kind, QuoteStart(*denial.object));
  }
  if (!in_full) return fmt::format("No permissions to access a {}", kind);
  return fmt::format("User {} has no permissions to access the '{}' {}", user.name, *denial.object,
                     kind);
}

Acl::Acl(Engine& engine)
    : Gate(Stage::kAccess),
      engine_(engine),
      users_(engine, [this](const User* changed) { AfterChange(changed); }),
      log_(engine) {
  engine.clients().SetDefaultUser(users_.default_user());
}

std::string_view Acl::UserNameOf(const Client& client) {
  const User* user = client.principal().user;
  return user != nullptr ? std::string_view(user->name) : "(superuser)";
}

// An unknown name takes as long as a wrong password.
User* Acl::Verify(std::string_view name, std::string_view password) {
  User* user = users_.Find(name);
  return (user != nullptr ? *user : nobody_).Accepts(password) ? user : nullptr;
}

Result<User*> Acl::Authenticate(std::string_view name, std::string_view password,
                                std::string_view client) {
  if (User* user = Verify(name, password)) return user;
  const std::string_view command = "AUTH";
  log_.Add({kPassword, &command}, "toplevel", name, client);
  return Error(kWrongPassword);
}

Status Acl::LogIn(Client& client, std::string_view name, std::string_view password,
                  std::string_view command) {
  User* user = Verify(name, password);
  if (user == nullptr) {
    Record(client, {kPassword, &command}, name);
    return Error(kWrongPassword);
  }
  LogInAs(client, *user);
  return Ok();
}

bool Acl::LogInWithoutPassword(Client& client, std::string_view name) {
  User* user = users_.Find(name);
  if (user == nullptr || !user->enabled) {
    Record(client, {kCertificate, &name}, name);
    return false;
  }
  LogInAs(client, *user);
  return true;
}

void Acl::LogInAs(Client& client, User& user) {
  ++changes_;
  client.user = &user;
  client.authenticated = true;
  // Or changing users would keep a channel that the first can no longer lose.
  CloseIfItHearsTooMuch(client);
}

Status Acl::Check(const Client& client, const Command& command, Args args) {
  const User* user = client.principal().user;
  return user == nullptr ? Ok() : Check(*user, command, args);
}

Status Acl::Check(const User& user, const Command& command, Args args) {
  const Denial denial = user.Check(command, args);
  return denial ? NoPermission(denial, user) : Ok();
}

Status Acl::Admit(const Client& client, const Command& command, Args args) {
  const User* user = client.principal().user;
  if (user == nullptr || user->may_do_everything()) return Ok();
  const Denial denial = user->Check(command, args);
  return denial ? Deny(client, denial) : Ok();
}

[[gnu::noinline]] Status Acl::Deny(const Client& client, const Denial& denial) {
  const User& user = *client.principal().user;
  Record(client, denial, user.name);
  if (client.caller == nullptr) return NoPermission(denial, user);
  return Error("ERR ACL failure in script: {}", Explain(denial, user, false));
}

Status Acl::AdmitAgain(const Client& client, const Command& command, Args args) {
  const Denial denial = client.user != nullptr ? client.user->Check(command, args) : Denial();
  if (!denial) return Ok();
  Record(client, denial, client.user->name);
  std::string_view what = "execute the command or subcommand";
  if (denial.reason == kKey) what = "touch the specified keys";
  if (denial.reason == kChannel) what = "access one of the channels used as arguments";
  return Error(
      "NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC "
      "call. This command is no longer allowed for the following reason: no permission to {}",
      what);
}

void Acl::Record(const Client& client, const Denial& denial, std::string_view user) {
  std::string_view context = client.in_transaction ? "multi" : "toplevel";
  if (client.caller != nullptr) context = "lua";
  std::string line = DescribeClient(client.principal(), engine_.clock().SteadyMicros());
  line.pop_back();
  log_.Add(denial, context, user, line);
}

bool Acl::MayReadAll(const User& user, std::string_view glob, const Command& command) {
  return std::ranges::any_of(user.selectors, [&](const Selector& selector) {
    return selector.commands.Allow(command, {}) && selector.keys.AllowEveryMatch(glob, kReadAccess);
  });
}

bool Acl::MayReadAll(const Call& call, std::string_view glob) {
  const User* user = call.client.principal().user;
  return user == nullptr || std::ranges::any_of(user->selectors, [&](const Selector& selector) {
           return selector.keys.AllowEveryMatch(glob, kReadAccess) &&
                  !selector.Check(call.command, call.args);
         });
}

bool Acl::MayStaySubscribed(const User& user, std::string_view name, bool is_pattern) {
  return std::ranges::any_of(user.selectors, [&](const Selector& selector) {
    return is_pattern ? selector.channels.AllowPattern(name)
                      : selector.channels.Allow(name, kFullAccess);
  });
}

void Acl::CloseIfItHearsTooMuch(Client& client) {
  if (client.subscribed && !client.user->may_do_everything() &&
      !check_subscriptions_(client, *client.user)) {
    engine_.clients().Expel(client);
  }
}

void Acl::AfterChange(const User* changed) {
  ++changes_;
  for (auto& [id, client] : engine_.clients().all()) {
    if (client.user == nullptr || (changed != nullptr && client.user != changed)) continue;
    if (users_.Find(client.user->name) == client.user) {
      CloseIfItHearsTooMuch(client);
    } else {
      client.user = &nobody_;
      engine_.clients().Expel(client);
    }
  }
  engine_.SwitchGate(*this, !std::ranges::all_of(users_.all(), [](const auto& named) {
    return named.second.may_do_everything();
  }));
}

}  // namespace keybell
