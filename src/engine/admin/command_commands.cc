#include <vector>

#include "base/glob.h"
#include "engine/acl/categories.h"
#include "engine/admin/admin.h"
#include "engine/admin/command_description.h"
#include "engine/key_positions.h"

namespace keybell {
namespace {

// Null for a name that is unknown. Without names, all commands but the subcommands.
std::vector<const Command*> Named(const Call& call, Args names) {
  const CommandTable& table = call.engine.commands();
  std::vector<const Command*> commands;
  for (const std::string_view name : names) commands.push_back(table.FindByFullName(name));
  if (!names.empty()) return commands;
  for (const auto& command : table.all()) {
    if (command->container == nullptr) commands.push_back(command.get());
  }
  return commands;
}

// COMMAND [INFO [name ...]]
Status Describe(Call& call) {
  const auto commands = Named(call, call.args.size() > 2 ? call.args_from(2) : Args());
  call.reply.Array(commands.size());
  for (const Command* command : commands) {
    if (command == nullptr) {
      call.reply.Null();
    } else {
      WriteCommandInfo(call.reply, *command);
    }
  }
  return Ok();
}

// COMMAND DOCS [name ...]
Status Document(Call& call) {
  auto commands = Named(call, call.args_from(2));
  std::erase(commands, nullptr);
  call.reply.Map(commands.size());
  for (const Command* command : commands) WriteCommandDocs(call.reply, *command);
  return Ok();
}

// COMMAND COUNT
Status Count(Call& call) { return call.reply.Integer(Named(call, {}).size()); }

Status ListIf(Call& call, FunctionRef<bool(const Command&)> wanted) {
  std::vector<std::string_view> names;
  for (const auto& command : call.engine.commands().all()) {
    if (wanted(*command)) names.push_back(command->name);
  }
  return call.reply.BulkArray(names);
}

// COMMAND LIST [FILTERBY <MODULE name | ACLCAT category | PATTERN pattern>]
Status List(Call& call) {
  ArgReader reader(call.args_from(2));
  if (!reader.more()) return ListIf(call, [](const Command&) { return true; });
  if (call.args.size() != 5 || !reader.Accept("filterby")) return Error(kSyntaxError);
  const std::string value = ToLower(call.args.back());
  if (reader.Accept("module")) {
    return ListIf(call, [&](const Command& command) {
      return value == kBloomModule && command.group == Group::kBloom;
    });
  }
  if (reader.Accept("aclcat")) {
    return ListIf(call, [&](const Command& command) { return IsInCategory(command, value); });
  }
  if (!reader.Accept("pattern")) return Error(kSyntaxError);
  KB_TRY(const Glob pattern, Glob::Compile(value));
  return ListIf(call, [&](const Command& command) { return pattern.Matches(command.name); });
}

struct KeyUse {
  std::string_view key;
  uint16_t flags;
};

Result<std::vector<KeyUse>> KeysOf(const CommandTable& table, Args words) {
  const Command* command = table.IdentifyByOwnName(words);
  if (command == nullptr) return Error("ERR Invalid command specified");
  if (!command->keys[0] || (command->keys[0].flags & kNotKey) != 0) {
    return Error("ERR The command has no key arguments");
  }
  if (!command->Accepts(words.size())) {
    return Error("ERR Invalid number of arguments specified for command");
  }
  constexpr std::string_view kNoKeysFound = "ERR Invalid arguments specified for command";
  std::vector<KeyUse> uses;
  for (const KeySpec& spec : command->keys) {
    if (!spec) break;
    const auto positions = LocateKeys(spec, words);
    if (!positions && command->Has(kNoMandatoryKeys)) return std::vector<KeyUse>();
    if (!positions) return Error(kNoKeysFound);
    for (size_t i = positions->first; i < positions->end; i += positions->step) {
      uses.push_back({words[i], static_cast<uint16_t>(FlagsFor(spec, words))});
    }
  }
  if (uses.empty() && !command->Has(kNoMandatoryKeys)) return Error(kNoKeysFound);
  return uses;
}

// COMMAND GETKEYS command [argument ...]
Status GetKeys(Call& call) {
  KB_TRY(const auto uses, KeysOf(call.engine.commands(), call.args_from(2)));
  call.reply.Array(uses.size());
  for (const KeyUse& use : uses) call.reply.Bulk(use.key);
  return Ok();
}

// COMMAND GETKEYSANDFLAGS command [argument ...]
Status GetKeysAndFlags(Call& call) {
  KB_TRY(const auto uses, KeysOf(call.engine.commands(), call.args_from(2)));
  call.reply.Array(uses.size());
  for (const KeyUse& use : uses) {
    call.reply.Array(2);
    call.reply.Bulk(use.key);
    WriteKeyFlags(call.reply, use.flags);
  }
  return Ok();
}

constexpr uint32_t kFlags = kLoading | kStale;

// clang-format off
constexpr CommandRow kRows[] = {
    {"command", Describe, -1, kFlags | kConnectionCategory, {}, {},
     "Describes all commands."},
    {"command|info", Describe, -2, kFlags, {}, {},
     "Gives the arity, flags and key positions of commands."},
    {"command|docs", Document, -2, kFlags, {}, {},
     "Gives the summaries and arguments of commands."},
    {"command|count", Count, 2, kFlags, {}, {},
     "Counts the commands."},
    {"command|list", List, -2, kFlags, {}, {},
     "Names the commands: all, or those of a category or pattern."},
    {"command|getkeys", GetKeys, -3, kFlags, {}, {},
     "Picks the keys out of a command's arguments."},
    {"command|getkeysandflags", GetKeysAndFlags, -3, kFlags, {}, {},
     "Picks the keys out of a command's arguments, with what it may do to each."},
};
// clang-format on

}  // namespace

void AddCommandCommands(CommandTable& table) { table.Add(Group::kServer, kRows); }

}  // namespace keybell
