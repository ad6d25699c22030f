#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "engine/command_table.h"

namespace keybell {

// Which commands may run: rules such as +get, -@admin and +select|0, of which the last that
// concerns a command decides.
class CommandRules {
 public:
  // `rule` begins with + or -.
  Status Add(std::string_view rule, const CommandTable& table);

  bool allow_all() const { return from_all_ && rules_.empty(); }
  bool Allow(const Command& command, Args args) const {
    if (command.index < verdicts_.size() && verdicts_[command.index] == Verdict::kAllowed) {
      return true;
    }
    return Decide(command, args);
  }

  std::string Describe() const;

 private:
  enum class Verdict : uint8_t { kUnknown, kAllowed, kDenied, kByFirstArgument };
  struct Rule {
    bool allows;
    std::string name;  // in lower case
  };

  bool Decide(const Command& command, Args args) const;
  Verdict VerdictOn(const Command& command, std::string_view first_argument) const;

  bool from_all_ = false;
  std::vector<Rule> rules_;
  // By Command::index, and filled as commands are first used.
  mutable std::vector<Verdict> verdicts_;
};

}  // namespace keybell
