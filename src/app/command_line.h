#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "app/directives.h"
#include "base/result.h"

namespace keybell {

// keybell-server [file.conf] [-] [--name value...]... [-]
struct CommandLine {
  enum class Action { kServe, kCheck, kRepair, kHelp, kVersion };

  // `words` are those after the program's name.
  static Result<CommandLine> Parse(std::span<const std::string_view> words);

  Action action = Action::kServe;
  std::string file;
  bool reads_standard_input = false;
  std::vector<Directive> flags;
};

}  // namespace keybell
