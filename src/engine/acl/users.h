#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/acl/user.h"

namespace keybell {

class Engine;

// The users that exist, with the settings that shape them. Each change is whole or not at all.
class Users {
 public:
  // A user stays at its address for as long as it exists.
  using ByName = std::map<std::string, User, std::less<>>;

  // Hears of each change, to one user or (null) to any. Removed users are still there to be seen.
  using Listener = std::function<void(const User* changed)>;

  Users(Engine& engine, Listener listener);

  const ByName& all() const { return by_name_; }
  User* Find(std::string_view name);
  User& default_user() { return *Find(kDefaultUser); }

  // As ACL SETUSER and ACL DELUSER do.
  Status Set(std::string_view name, Args words);
  Result<int64_t> Remove(Args names);

  // The user that a line of a file defines; `words` are its name and rules. An error gives the
  // cause alone, and never anything that may be part of a password.
  Result<User> Parse(std::span<const std::string> words) const;
  // The default user, where no line defines it.
  User ImplicitDefault() const;
  // These become the only users, beside the default one.
  void Replace(ByName users);

 private:
  // What a change of `requirepass` replaced, until the users change in another way.
  struct Replaced {
    uint64_t command;
    std::string requirepass;
    User user;
  };

  RuleContext context() const;
  void ApplyRequirepass();

  Engine& engine_;
  Listener listener_;
  ByName by_name_;
  int channel_default_ = 1;  // resetchannels
  std::string requirepass_;
  std::string applied_requirepass_;
  std::optional<Replaced> replaced_;
};

}  // namespace keybell
