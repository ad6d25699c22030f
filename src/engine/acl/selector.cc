#include "engine/acl/selector.h"

#include <algorithm>

#include "base/text.h"
#include "engine/acl/rule_errors.h"
#include "engine/key_positions.h"

namespace keybell {
namespace {

using enum Denial::Reason;

Status AfterStar(std::string_view what, std::string_view list) {
  return Error(
      "Adding a pattern after the * pattern (or the 'all{0}' flag) is not valid and does not have "
      "any effect. Try 'reset{0}' to start with an empty list of {1}",
      what, list);
}

// ~pattern, %R~pattern, %W~pattern or %RW~pattern
Status AddKeyRule(NameRules& keys, std::string_view rule) {
  if (keys.allow_all()) return AfterStar("keys", "patterns");
  const std::string kind = ToLower(rule.substr(0, rule.find('~')));
  const std::string_view pattern = rule.substr(std::min(kind.size() + 1, rule.size()));
  if (kind == "%r") return keys.Add(pattern, kReadAccess);
  if (kind == "%w") return keys.Add(pattern, kWriteAccess);
  if (kind.empty() || kind == "%rw" || kind == "%wr") return keys.Add(pattern, kFullAccess);
  return Error(kBadRule);
}

int AccessFor(int key_flags) {
  return ((key_flags & kAccess) != 0 ? kReadAccess : kNoAccess) |
         ((key_flags & (kInsert | kUpdate | kDelete)) != 0 ? kWriteAccess : kNoAccess);
}

[[gnu::noinline]] Denial CheckKeys(const NameRules& keys, const Command& command, Args args) {
  Denial denial;
  ForEachKey(command, args, [&](const std::string_view& key, int flags) {
    if (!denial && (flags & kNotKey) == 0 && !keys.Allow(key, AccessFor(flags))) {
      denial = {kKey, &key};
    }
  });
  return denial;
}

// Leaving a channel and counting its subscribers need no permission.
[[gnu::noinline]] Denial CheckChannels(const NameRules& channels, const Command& command,
                                       Args args) {
  const std::string_view name = command.name;
  const bool by_pattern = name == "psubscribe";
  const bool subscribes = by_pattern || name == "subscribe" || name == "ssubscribe";
  if (!subscribes && name != "publish" && name != "spublish") return {};
  for (const std::string_view& channel : subscribes ? args.subspan(1) : args.subspan(1, 1)) {
    if (!(by_pattern ? channels.AllowPattern(channel) : channels.Allow(channel, kFullAccess))) {
      return {kChannel, &channel};
    }
  }
  return {};
}

[[gnu::noinline]] Denial CheckPatterns(const Selector& selector, const Command& command,
                                       Args args) {
  Denial denial = CheckKeys(selector.keys, command, args);
  command.for_each_pattern(args, [&](const std::string_view& glob, bool of_channels) {
    const NameRules& rules = of_channels ? selector.channels : selector.keys;
    if (denial || rules.AllowEveryMatch(glob, kReadAccess)) return;
    denial = {of_channels ? kChannel : kKey, &glob, true};
  });
  return denial;
}

}  // namespace

Status Selector::Apply(std::string_view rule, const CommandTable& table) {
  const auto is = [rule](std::string_view word) { return EqualsIgnoringCase(rule, word); };
  if (is("allkeys") || is("~*") || is("resetkeys")) {
    keys.Reset(!is("resetkeys"));
    return Ok();
  }
  if (is("allchannels") || is("&*") || is("resetchannels")) {
    channels.Reset(!is("resetchannels"));
    return Ok();
  }
  if (is("alldbs")) return Ok();  // Valkey writes it, for what always holds here
  if (is("allcommands")) return commands.Add("+@all", table);
  if (is("nocommands")) return commands.Add("-@all", table);
  if (rule.starts_with('+') || rule.starts_with('-')) return commands.Add(rule, table);
  if (rule.starts_with('~') || rule.starts_with('%')) return AddKeyRule(keys, rule);
  if (!rule.starts_with('&')) return Error(kBadRule);
  if (channels.allow_all()) return AfterStar("channels", "channels");
  return channels.Add(rule.substr(1), kFullAccess);
}

std::string Selector::Describe() const {
  std::string text;
  for (const std::string& part :
       {keys.Describe('~'), std::string(channels.allow_all() ? "" : "resetchannels"),
        channels.Describe('&')}) {
    if (!part.empty()) text.append(part).append(" ");
  }
  return text + commands.Describe();
}

Denial Selector::Check(const Command& command, Args args) const {
  if (!commands.Allow(command, args) && !command.Has(kNoAuth)) return {kCommand, &command.name};
  if (command.group == Group::kPubSub) {
    return channels.allow_all() ? Denial() : CheckChannels(channels, command, args);
  }
  if (command.for_each_pattern != nullptr) return CheckPatterns(*this, command, args);
  if (keys.allow_all()) return {};
  if (!command.has_one_key_first || args.size() < 2) return CheckKeys(keys, command, args);
  const bool allowed = keys.Allow(args[1], AccessFor(FlagsFor(command.keys[0], args)));
  return allowed ? Denial() : Denial{kKey, &args[1]};
}

}  // namespace keybell
