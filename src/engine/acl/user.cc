#include "engine/acl/user.h"

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "engine/acl/passwords.h"
#include "engine/acl/rule_errors.h"

namespace keybell {
namespace {

Selector NewSelector(const RuleContext& context) {
  Selector selector;
  selector.channels.Reset(context.all_channels);
  return selector;
}

Status AddSelector(User& user, std::string_view rules, const RuleContext& context) {
  KB_TRY(CheckRoomFor("selectors", user.selectors.size() - 1));
  Selector selector = NewSelector(context);
  for (const std::string& rule : SplitRules(rules)) {
    // In a file it would end the selector.
    if (rule.ends_with(')')) return Error(kBadRule);
    KB_TRY(selector.Apply(rule, context.commands));
  }
  user.selectors.push_back(std::move(selector));
  return Ok();
}

// >password and #hash add one; <password and !hash remove it.
Status ChangePasswords(User& user, char sign, std::string_view text) {
  const bool hashed = sign == '#' || sign == '!';
  if (hashed && !IsPasswordHash(text)) {
    return Error(
        "The password hash must be exactly 64 characters and contain only lowercase hexadecimal "
        "characters");
  }
  std::string hash = hashed ? std::string(text) : HashPassword(text);
  if (sign == '<' || sign == '!') {
    if (std::erase(user.password_hashes, hash) > 0) return Ok();
    return Error("The password you are trying to remove from the user does not exist");
  }
  user.needs_no_password = false;
  if (std::ranges::count(user.password_hashes, hash) > 0) return Ok();
  KB_TRY(CheckRoomFor("passwords", user.password_hashes.size()));
  user.password_hashes.push_back(std::move(hash));
  return Ok();
}

// Of several selectors' denials, the one that got furthest says the most.
bool GotFurther(const Denial& one, const Denial& other) {
  return one.reason == other.reason ? std::less()(other.object, one.object)
                                    : one.reason > other.reason;
}

}  // namespace

Result<User> User::Named(std::string_view name, const RuleContext& context) {
  if (!IsOneWord(name)) return Error("Usernames can't contain spaces or null characters");
  if (name.empty()) return Error("Usernames can't be empty");
  return User{.name = std::string(name), .selectors = {NewSelector(context)}};
}

Status User::Apply(std::string_view rule, const RuleContext& context) {
  const auto is = [rule](std::string_view word) { return EqualsIgnoringCase(rule, word); };
  if (rule.empty()) return Ok();
  if (rule.find_first_of("><#!") == 0) return ChangePasswords(*this, rule[0], rule.substr(1));
  if (rule.starts_with('(') && rule.ends_with(')')) {
    return AddSelector(*this, rule.substr(1, rule.size() - 2), context);
  }
  if (is("on") || is("off")) {
    enabled = is("on");
  } else if (is("nopass") || is("resetpass")) {
    needs_no_password = is("nopass");
    password_hashes.clear();
  } else if (is("sanitize-payload") || is("skip-sanitize-payload")) {
    skips_sanitizing = !is("sanitize-payload");
  } else if (is("clearselectors")) {
    selectors.resize(1);
  } else if (is("reset")) {
    KB_TRY(*this, Named(name, context));
  } else {
    return selectors.front().Apply(rule, context.commands);
  }
  return Ok();
}

void User::SetPassword(std::string_view password) {
  needs_no_password = password.empty();
  password_hashes.clear();
  if (!password.empty()) password_hashes.push_back(HashPassword(password));
}

std::vector<std::string_view> User::Flags() const {
  std::vector<std::string_view> flags = {enabled ? "on" : "off"};
  if (needs_no_password) flags.emplace_back("nopass");
  flags.emplace_back(skips_sanitizing ? "skip-sanitize-payload" : "sanitize-payload");
  return flags;
}

std::string User::Describe() const {
  std::string line = "user " + name;
  for (const std::string_view flag : Flags()) line.append(" ").append(flag);
  for (const std::string& hash : password_hashes) line.append(" #").append(hash);
  line.append(" ").append(selectors.front().Describe());
  for (const Selector& selector : std::span(selectors).subspan(1)) {
    line.append(" (").append(selector.Describe()).append(")");
  }
  return line;
}

bool User::Accepts(std::string_view password) const {
  return (needs_no_password && enabled) || (MatchesAnyHash(password, password_hashes) && enabled);
}

Denial User::Check(const Command& command, Args args) const {
  Denial furthest;
  for (const Selector& selector : selectors) {
    const Denial denial = selector.Check(command, args);
    if (!denial) return {};
    if (GotFurther(denial, furthest)) furthest = denial;
  }
  return furthest;
}

bool IsOpenSelector(std::string_view rule) { return rule.starts_with('(') && !rule.ends_with(')'); }

std::vector<std::string> JoinSelectors(std::span<const std::string> words) {
  std::vector<std::string> rules;
  for (const std::string& word : words) {
    if (!rules.empty() && IsOpenSelector(rules.back())) {
      rules.back().append(" ").append(word);
    } else {
      rules.push_back(word);
    }
  }
  return rules;
}

std::vector<std::string> SplitRules(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  std::vector<std::string> words;
  for (size_t start = text.find_first_not_of(kSpaces); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(kSpaces, start);
    words.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(kSpaces, end);
  }
  return words;
}

}  // namespace keybell
