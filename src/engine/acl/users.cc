#include "engine/acl/users.h"

#include <algorithm>

#include "base/check.h"
#include "engine/acl/rule_errors.h"
#include "engine/engine.h"

namespace keybell {
namespace {

constexpr size_t kMostUsers = 100'000;
constexpr std::string_view kChannelDefaults[] = {"allchannels", "resetchannels"};

}  // namespace

Users::Users(Engine& engine, Listener listener) : engine_(engine), listener_(std::move(listener)) {
  by_name_.emplace(kDefaultUser, ImplicitDefault());
  engine.settings().Add({"requirepass", TextValue(requirepass_),
                         "The password of the default user.", kSecret, [this] {
                           ApplyRequirepass();
                           return Ok();
                         }});
  engine.settings().Add({"acl-pubsub-default", ChoiceValue(channel_default_, kChannelDefaults),
                         "The channels of a new user: allchannels, or resetchannels for none."});
  // The count of commands starts anew, so a later one could pass for the one that replaced it.
  engine.info().OnReset([this] { replaced_.reset(); });
}

RuleContext Users::context() const { return {engine_.commands(), channel_default_ == 0}; }

User* Users::Find(std::string_view name) {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &found->second;
}

User Users::ImplicitDefault() const {
  const std::string words[] = {std::string(kDefaultUser), "on", "nopass", "~*", "&*", "+@all"};
  Result<User> user = Parse(words);
  KB_CHECK(user.ok());
  return *std::move(user);
}

void Users::ApplyRequirepass() {
  if (requirepass_ == applied_requirepass_) return;
  User& user = default_user();
  const uint64_t command = engine_.commands_processed();
  // A CONFIG SET that fails sets the old value again, and must bring back passwords from ACL too.
  if (replaced_ && replaced_->command == command && replaced_->requirepass == requirepass_) {
    user = std::move(replaced_->user);
    replaced_.reset();
  } else {
    replaced_ = {command, applied_requirepass_, user};
    user.SetPassword(requirepass_);
  }
  applied_requirepass_ = requirepass_;
  listener_(&user);
}

Status Users::Set(std::string_view name, Args words) {
  const User* old = Find(name);
  if (old == nullptr && by_name_.size() >= kMostUsers) {
    return Error("ERR There can be at most {} users", kMostUsers);
  }
  Result<User> user = old != nullptr ? Result<User>(*old) : User::Named(name, context());
  if (!user.ok()) return Error("ERR {}", user.message());
  const auto rules = JoinSelectors(std::vector<std::string>(words.begin(), words.end()));
  if (!rules.empty() && IsOpenSelector(rules.back())) {
    const std::string_view open = rules.back();
    const auto first = std::find_if(words.rbegin(), words.rend(), [open](std::string_view word) {
      return word.starts_with('(') && open.starts_with(word);
    });
    return Error("ERR Unmatched parenthesis in acl selector starting at '{}'.", *first);
  }
  for (const std::string& rule : rules) {
    if (const Status applied = user->Apply(rule, context()); !applied.ok()) {
      return Error("ERR Error in ACL SETUSER modifier '{}': {}", rule.substr(0, rule.find('\0')),
                   applied.message());
    }
  }
  // Or it would come back with the next load.
  if (name == kDefaultUser && user->needs_no_password) requirepass_ = applied_requirepass_ = "";
  replaced_.reset();
  listener_(&by_name_.insert_or_assign(std::string(name), *std::move(user)).first->second);
  return Ok();
}

Result<int64_t> Users::Remove(Args names) {
  if (std::ranges::count(names, kDefaultUser) > 0) {
    return Error("ERR The 'default' user cannot be removed");
  }
  ByName removed;
  for (const std::string_view name : names) removed.insert(by_name_.extract(std::string(name)));
  listener_(nullptr);
  return std::ssize(removed);
}

Result<User> Users::Parse(std::span<const std::string> words) const {
  if (words.empty()) return Error("The user's name is missing");
  KB_TRY(User user, User::Named(words[0], context()));
  bool after_password = false;
  size_t number = 0;
  for (const std::string& rule : JoinSelectors(words.subspan(1))) {
    ++number;
    if (IsOpenSelector(rule)) return Error("Unmatched parenthesis in selector definition");
    const Status applied = user.Apply(rule, context());
    // A password with a space in it reads as further rules.
    if (applied.message() == kUnknownInRule && !after_password && IsOneWord(rule)) {
      return Error("Error in applying operation '{}': {}", rule, applied.message());
    }
    if (!applied.ok()) return Error("Error in rule {} of the user: {}", number, applied.message());
    after_password |= rule.starts_with('>') || rule.starts_with('<');
  }
  // Redis leaves a line with `nopass` in its files, which must not cancel a `requirepass`.
  if (user.name == kDefaultUser && user.needs_no_password) user.SetPassword(applied_requirepass_);
  return user;
}

void Users::Replace(ByName users) {
  users.try_emplace(std::string(kDefaultUser), ImplicitDefault());
  ByName removed = std::exchange(by_name_, {});
  for (auto& [name, user] : users) {
    by_name_.insert(removed.extract(name));
    by_name_.insert_or_assign(name, std::move(user));
  }
  replaced_.reset();
  listener_(nullptr);
}

}  // namespace keybell
