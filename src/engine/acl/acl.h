#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "engine/acl/denial_log.h"
#include "engine/acl/users.h"
#include "engine/hooks.h"

namespace keybell {

// Who clients are, and what they may do. A client without a user is the server's own, and may do
// anything; a script's calls are its caller's.
//
// Any command can remove a user. Its clients are then closed; anything else keeps the user's name,
// and finds it in users() again.
class Acl final : private Gate {
 public:
  explicit Acl(Engine& engine);

  Users& users() { return users_; }
  DenialLog& log() { return log_; }

  // Whether clients are the default user without logging in.
  bool default_user_is_open() { return users_.default_user().is_open(); }
  static std::string_view UserNameOf(const Client& client);

  // A failure goes to ACL LOG, with `client` to say who tried.
  Result<User*> Authenticate(std::string_view name, std::string_view password,
                             std::string_view client = {});
  // `command` is the word that asked for it.
  Status LogIn(Client& client, std::string_view name, std::string_view password,
               std::string_view command);
  // For a name that a certificate vouches for. If no such user is on, this goes to ACL LOG and the
  // client stays as it is.
  bool LogInWithoutPassword(Client& client, std::string_view name);
  void LogInAs(Client& client, User& user);

  // These give NOPERM, and log nothing. `args` must fit the command's arity.
  static Status Check(const Client& client, const Command& command, Args args);
  static Status Check(const User& user, const Command& command, Args args);

  // Counts changes of users, and logins. After one within a transaction, the rest of its commands
  // must each be admitted again.
  uint64_t changes() const { return changes_; }
  Status AdmitAgain(const Client& client, const Command& command, Args args);

  // True only if one selector allows the command or the call, and also reading every key that
  // `glob` can match. It can miss that it does.
  static bool MayReadAll(const User& user, std::string_view glob, const Command& command);
  static bool MayReadAll(const Call& call, std::string_view glob);

  static bool MayStaySubscribed(const User& user, std::string_view name, bool is_pattern);
  // Tells whether the user allows all of a client's subscriptions. If not, the client is closed.
  using SubscriptionCheck = std::function<bool(const Client&, const User&)>;
  void SetSubscriptionCheck(SubscriptionCheck check) { check_subscriptions_ = std::move(check); }

 private:
  Status Admit(const Client& client, const Command& command, Args args) override;
  Status Deny(const Client& client, const Denial& denial);
  void Record(const Client& client, const Denial& denial, std::string_view user);
  User* Verify(std::string_view name, std::string_view password);
  void AfterChange(const User* changed);
  void CloseIfItHearsTooMuch(Client& client);

  Engine& engine_;
  Users users_;
  DenialLog log_;
  // Stands in for a user that does not exist, or no longer. It may do nothing.
  User nobody_{.selectors = {Selector()}};
  SubscriptionCheck check_subscriptions_;
  uint64_t changes_ = 0;
};

// Says what the user may not do. A client is not told which key or channel, unless `in_full`.
std::string Explain(const Denial& denial, const User& user, bool in_full);

}  // namespace keybell
