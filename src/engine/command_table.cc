#include "engine/command_table.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/check.h"
#include "base/text.h"
#include "engine/admin/command_syntax.h"
#include "engine/arguments.h"
#include "engine/engine.h"

namespace keybell {
namespace {

std::string_view SubcommandName(const Command& command) {
  return command.name.substr(command.name.find('|') + 1);
}

std::string_view Echo(std::string_view text, size_t room = kLongestEcho) {
  return text.substr(0, std::min(room, text.find('\0')));
}

Status Help(Call& call) {
  const Command& container = *call.command.container;
  if (container.group == Group::kCluster && !call.engine.keyspace().by_slot()) {
    return Error(kClusterDisabled);
  }
  call.reply.Array(1 + 2 * container.subcommands.size());
  call.reply.Simple(ToUpper(container.name) + " <subcommand> [<argument> ...], one of:");
  for (const Command* subcommand : container.subcommands) {
    const std::string_view syntax = SyntaxOf(subcommand->name);
    call.reply.Simple(fmt::format("{}{}{}", ToUpper(SubcommandName(*subcommand)),
                                  syntax.empty() ? "" : " ", syntax));
    call.reply.Simple(fmt::format("    {}", subcommand->summary));
  }
  return Ok();
}

}  // namespace

Status WrongArity(std::string_view command_name) {
  return Error("ERR wrong number of arguments for '{}' command", command_name);
}

const Command* Command::FindSubcommand(std::string_view word) const {
  for (const Command* subcommand : subcommands) {
    if (EqualsIgnoringCase(SubcommandName(*subcommand), word)) return subcommand;
  }
  return nullptr;
}

inline CommandTable::Spelling CommandTable::Spell(std::string_view name) {
  constexpr uint64_t kCaseBits = 0x2020202020202020;
  const char* text = name.data();
  const size_t size = name.size();
  if (size >= 8) {
    return {Load<uint64_t>(text) | kCaseBits, Load<uint64_t>(text + size - 8) | kCaseBits, size};
  }
  if (size >= 4) {
    return {Load<uint32_t>(text) | kCaseBits, Load<uint32_t>(text + size - 4) | kCaseBits, size};
  }
  if (size < 2) return {};
  return {Load<uint16_t>(text) | kCaseBits, Load<uint16_t>(text + size - 2) | kCaseBits, size};
}

// The slot that has this spelling, or the free one where it belongs.
inline size_t CommandTable::SlotOf(const Spelling& spelling) const {
  size_t slot = ((spelling.head + 31 * spelling.tail) * 0x9e3779b97f4a7c15) >> (64 - kSlotBits);
  while (slots_[slot].command != nullptr && slots_[slot].spelling != spelling) {
    slot = (slot + 1) % (size_t{1} << kSlotBits);
  }
  return slot;
}

const Command* CommandTable::Find(std::string_view name) const {
  const Slot& slot = slots_[SlotOf(Spell(name))];
  if (slot.only_letters || slot.command == nullptr) return slot.command;
  return EqualsIgnoringCase(name, slot.command->name) ? slot.command : nullptr;
}

const Command* CommandTable::FindForClient(std::string_view name) const {
  const Slot& slot = slots_[SlotOf(Spell(name))];
  return slot.only_letters ? slot.command : FindRenamed(name);
}

[[gnu::noinline]] const Command* CommandTable::FindRenamed(std::string_view name) const {
  const Command* own = Find(name);
  if (own != nullptr && !own->renamed) return own;
  for (const auto& [new_name, command] : new_names_) {
    if (EqualsIgnoringCase(name, new_name)) return command;
  }
  return nullptr;
}

const Command* CommandTable::FindByFullName(std::string_view name) const {
  const size_t bar = name.find('|');
  const Command* command = Find(name.substr(0, bar));
  if (command == nullptr || bar == std::string_view::npos) return command;
  return command->FindSubcommand(name.substr(bar + 1));
}

Status CommandTable::Rename(std::string_view from, std::string_view to) {
  const Command* command = FindForClient(from);
  if (command == nullptr) return Error("No such command in rename-command");
  const Command* holder = FindForClient(to);
  if (holder != nullptr && holder != command) return Error("Target command name already exists");
  std::erase_if(new_names_, [command](const auto& named) { return named.second == command; });
  if (!to.empty()) new_names_.emplace_back(to, command);
  slots_[SlotOf(Spell(command->name))].only_letters = false;
  commands_[command->index]->renamed = true;
  for (const Command* subcommand : command->subcommands) {
    commands_[subcommand->index]->renamed = true;
  }
  return Ok();
}

Command& CommandTable::AddRow(Group group, const CommandRow& row, void* owner) {
  static_assert(2 * kMaxCommands < size_t{1} << kSlotBits);
  KB_CHECK(commands_.size() < kMaxCommands);
  Command& command = *commands_.emplace_back(
      std::make_unique<Command>(Command{row, group, owner, commands_.size()}));
  KeySpec key = row.keys[0];
  key.flags_for = nullptr;  // its place is the same, whatever its flags
  command.has_one_key_first = key && !row.keys[1] && key == Key(1, key.flags & ~kNotKey);
  const size_t bar = row.name.find('|');
  const Spelling spelling = Spell(row.name.substr(0, bar));
  Slot& slot = slots_[SlotOf(spelling)];
  if (bar == std::string_view::npos) {
    KB_CHECK(slot.command == nullptr);
    const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
    slot = {spelling, &command, row.name.size() <= 16 && std::ranges::all_of(row.name, is_letter)};
  } else {
    KB_CHECK(slot.command != nullptr && !slot.command->FindSubcommand(SubcommandName(command)));
    command.container = slot.command;
    slot.command->subcommands.push_back(&command);
  }
  return command;
}

void CommandTable::Add(Group group, std::span<const CommandRow> rows, void* owner) {
  for (const CommandRow& row : rows) {
    const Command* container = AddRow(group, row, owner).container;
    if (container == nullptr || container->subcommands.size() > 1) continue;
    help_names_.push_back(std::make_unique<std::string>(fmt::format("{}|help", container->name)));
    AddRow(group,
           {*help_names_.back(), Help, 2, kLoading | kStale, {}, {}, "Lists the subcommands."},
           nullptr);
  }
}

Status CommandTable::Explain(Args args) const {
  const Command* command = FindForClient(args[0]);
  if (command == nullptr) {
    if (args.size() == 1) return Error("ERR unknown command '{}'", Echo(args[0]));
    std::string shown;
    for (size_t i = 1; i < args.size() && shown.size() < kLongestEcho; ++i) {
      shown += fmt::format("'{}' ", Echo(args[i], kLongestEcho - shown.size()));
    }
    return Error("ERR unknown command '{}', with args beginning with: {}", Echo(args[0]), shown);
  }
  if (command->subcommands.empty() || args.size() == 1) return WrongArity(command->name);
  if (const Command* subcommand = command->FindSubcommand(args[1])) {
    return WrongArity(subcommand->name);
  }
  return Error("ERR unknown subcommand '{}'. Try {} HELP.", Echo(args[1]), ToUpper(command->name));
}

}  // namespace keybell
