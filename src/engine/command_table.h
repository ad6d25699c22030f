#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "engine/command.h"
#include "resp/request_parser.h"

namespace keybell {

// A row, as registered.
struct Command : CommandRow {
  bool Has(uint32_t any_of_these_flags) const { return (flags & any_of_these_flags) != 0; }
  bool Accepts(size_t words) const {
    return arity >= 0 ? words == static_cast<size_t>(arity) : words >= static_cast<size_t>(-arity);
  }
  const Command* FindSubcommand(std::string_view word) const;
  std::string_view first_word() const { return container != nullptr ? container->name : name; }

  Group group;
  void* owner;
  size_t index = 0;  // in CommandTable::all()
  bool has_one_key_first = false;
  bool renamed = false;  // clients know it by another name, or by none
  const Command* container = nullptr;
  std::vector<const Command*> subcommands;
};

class CommandTable {
 public:
  static constexpr size_t kMaxCommands = 1023;  // with subcommands

  // `owner` is the object whose methods the rows name through Method<>. Each container gets a HELP
  // subcommand that lists the others.
  void Add(Group group, std::span<const CommandRow> rows, void* owner = nullptr);

  // Changes what clients and scripts call a command; with an empty name they cannot call it.
  Status Rename(std::string_view from, std::string_view to);

  // A top-level command, by its own name in any case.
  const Command* Find(std::string_view name) const;
  // The same, by the name that clients know.
  const Command* FindForClient(std::string_view name) const;
  // As Find, but `name` may also be a subcommand's, such as "config|get".
  const Command* FindByFullName(std::string_view name) const;

  // The command or subcommand that `args` ask for, if there is one.
  const Command* Identify(Args args) const { return Descend(FindForClient(args[0]), args); }
  const Command* IdentifyByOwnName(Args args) const { return Descend(Find(args[0]), args); }
  // As Identify, if its arity fits.
  const Command* Resolve(Args args) const { return IfArityFits(Identify(args), args); }
  // The same for words from the log or a primary, which no renaming concerns.
  const Command* ResolveLogged(Args args) const {
    const Command* command = IdentifyByOwnName(args);
    // What MIGRATE has brought to a node of a Redis cluster.
    if (command == nullptr && EqualsIgnoringCase(args[0], "restore-asking"))
      command = Find("restore");
    return IfArityFits(command, args);
  }
  // Why Resolve found none.
  Status Explain(Args args) const;

  // Subcommands too, in the order of registration.
  const std::vector<std::unique_ptr<Command>>& all() const { return commands_; }

 private:
  // A name of at most 16 letters, as two words that ignore its case.
  struct Spelling {
    bool operator==(const Spelling&) const = default;

    uint64_t head = 0;
    uint64_t tail = 0;
    size_t size = 0;
  };
  struct Slot {
    Spelling spelling;
    Command* command = nullptr;
    bool only_letters = false;  // and not renamed, so the spelling alone settles it
  };
  static constexpr int kSlotBits = 11;

  // From a container to the subcommand that `args` name.
  static const Command* Descend(const Command* command, Args args) {
    if (command != nullptr && !command->subcommands.empty() && args.size() > 1) [[unlikely]] {
      return command->FindSubcommand(args[1]);
    }
    return command;
  }
  static const Command* IfArityFits(const Command* command, Args args) {
    return command != nullptr && command->Accepts(args.size()) ? command : nullptr;
  }

  static Spelling Spell(std::string_view name);
  const Command* FindRenamed(std::string_view name) const;
  size_t SlotOf(const Spelling& spelling) const;
  Command& AddRow(Group group, const CommandRow& row, void* owner);

  std::vector<std::unique_ptr<Command>> commands_;
  std::vector<std::unique_ptr<std::string>> help_names_;
  std::vector<std::pair<std::string, const Command*>> new_names_;
  std::vector<Slot> slots_ = std::vector<Slot>(size_t{1} << kSlotBits);
};

Status WrongArity(std::string_view command_name);

}  // namespace keybell
