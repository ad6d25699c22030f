#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/acl/selector.h"

namespace keybell {

inline constexpr std::string_view kDefaultUser = "default";

// What the meaning of rules depends on.
struct RuleContext {
  const CommandTable& commands;
  bool all_channels;  // at the start, as acl-pubsub-default says
};

struct User {
  // It is switched off, and may run nothing.
  static Result<User> Named(std::string_view name, const RuleContext& context);

  // After an error the user is half changed, so work on a copy.
  Status Apply(std::string_view rule, const RuleContext& context);
  // In place of all its passwords. An empty one means that it needs none.
  void SetPassword(std::string_view password);

  std::vector<std::string_view> Flags() const;
  // Its line of an ACL file.
  std::string Describe() const;

  bool is_open() const { return enabled && needs_no_password; }
  bool Accepts(std::string_view password) const;

  bool may_do_everything() const { return selectors.front().allows_all(); }
  Denial Check(const Command& command, Args args) const;

  std::string name;
  bool enabled = false;
  bool needs_no_password = false;
  bool skips_sanitizing = false;  // only read back: every payload is checked
  std::vector<std::string> password_hashes;
  // The first holds the rules that stand outside parentheses.
  std::vector<Selector> selectors;
};

// Makes one rule of the words from "(" to ")". If one is left open, so is the last rule.
std::vector<std::string> JoinSelectors(std::span<const std::string> words);
bool IsOpenSelector(std::string_view rule);

// Splits at white space. Quotes are ordinary characters.
std::vector<std::string> SplitRules(std::string_view text);

}  // namespace keybell
