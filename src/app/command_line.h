#pragma once

#include <cstddef>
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

  // Where the words have a flag's value, or a part of that.
  struct ValueText {
    size_t flag;  // in `flags`
    std::string_view text;
  };

  // `words` are those after the program's name.
  static Result<CommandLine> Parse(std::span<const std::string_view> words);

  Action action = Action::kServe;
  std::string file;
  bool reads_standard_input = false;
  std::vector<Directive> flags;
  std::vector<ValueText> value_texts;
};

}  // namespace keybell
