#include "engine/acl/command_rules.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "engine/acl/absent_names.h"
#include "engine/acl/categories.h"
#include "engine/acl/rule_errors.h"

namespace keybell {
namespace {

// Whether `name` is `parent`, a bar and more.
bool IsUnder(std::string_view name, std::string_view parent) {
  return name.size() > parent.size() && name[parent.size()] == '|' && name.starts_with(parent);
}

bool IsKnown(std::string_view name, const CommandTable& table) {
  return table.FindByFullName(name) != nullptr || IsAbsentCommand(name);
}

Status CheckName(std::string_view name, bool allows, const CommandTable& table) {
  if (name.starts_with('@')) {
    return IsCategory(name.substr(1), table) ? Ok() : Error(kUnknownInRule);
  }
  const size_t bar = name.rfind('|');
  if (!allows || bar == std::string_view::npos) {
    return IsKnown(name, table) ? Ok() : Error(kUnknownInRule);
  }
  const std::string_view parent = name.substr(0, bar);
  if (!IsKnown(parent, table)) return Error(kUnknownInRule);
  if (parent.find('|') != std::string_view::npos) {
    return Error("Allowing first-arg of a subcommand is not supported");
  }
  if (name.ends_with('|')) return Error(kBadRule);
  const Command* command = table.Find(parent);
  const bool has_subcommands = command != nullptr && !command->subcommands.empty();
  return has_subcommands && !IsKnown(name, table) ? Error(kUnknownInRule) : Ok();
}

// What covers a container covers its subcommands.
bool Covers(std::string_view name, const Command& command) {
  if (command.container != nullptr && Covers(name, *command.container)) return true;
  return name.starts_with('@') ? IsInCategory(command, name.substr(1)) : name == command.name;
}

}  // namespace

Status CommandRules::Add(std::string_view rule, const CommandTable& table) {
  const bool allows = rule.starts_with('+');
  std::string name = ToLower(rule.substr(1));
  verdicts_.clear();
  if (name == "@all") {
    from_all_ = allows;
    rules_.clear();
    return Ok();
  }
  KB_TRY(CheckName(name, allows, table));
  if (!IsOneWord(name)) return Error(kBadRule);
  std::erase_if(rules_,
                [&](const Rule& old) { return old.name == name || IsUnder(old.name, name); });
  KB_TRY(CheckRoomFor("command rules", rules_.size()));
  rules_.push_back({allows, std::move(name)});
  return Ok();
}

bool CommandRules::Decide(const Command& command, Args args) const {
  if (command.index >= verdicts_.size()) verdicts_.resize(command.index + 1);
  Verdict& verdict = verdicts_[command.index];
  if (verdict == Verdict::kUnknown) verdict = VerdictOn(command, {});
  if (verdict != Verdict::kByFirstArgument) return verdict == Verdict::kAllowed;
  return args.size() > 1 && VerdictOn(command, args[1]) == Verdict::kAllowed;
}

CommandRules::Verdict CommandRules::VerdictOn(const Command& command,
                                              std::string_view first_argument) const {
  Verdict otherwise = Verdict::kDenied;
  for (const auto& rule : std::views::reverse(rules_)) {
    const std::string_view name = rule.name;
    if (Covers(name, command)) return rule.allows ? Verdict::kAllowed : otherwise;
    if (!rule.allows || !IsUnder(name, command.name)) continue;
    if (EqualsIgnoringCase(name.substr(command.name.size() + 1), first_argument)) {
      return Verdict::kAllowed;
    }
    otherwise = Verdict::kByFirstArgument;
  }
  return from_all_ ? Verdict::kAllowed : otherwise;
}

std::string CommandRules::Describe() const {
  std::string text = from_all_ ? "+@all" : "-@all";
  for (const Rule& rule : rules_) text.append(rule.allows ? " +" : " -").append(rule.name);
  return text;
}

}  // namespace keybell
