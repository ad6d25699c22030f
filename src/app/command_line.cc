#include "app/command_line.h"

#include "base/text.h"

namespace keybell {
namespace {

// "--name value" may come as one word.
Result<Directive> ParseFlag(std::string_view word) {
  const auto parts = SplitWords(word.substr(2));
  if (!parts || parts->empty()) return Directive().Refuse("expected --name value");
  return Directive{ToLower(parts->front()), {parts->begin() + 1, parts->end()}};
}

// A first value may itself begin with two hyphens, as a password can.
bool NeedsValue(const Directive& flag) { return flag.values.empty() && flag.name != "save"; }

}  // namespace

Result<CommandLine> CommandLine::Parse(std::span<const std::string_view> words) {
  CommandLine line;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    Directive* const flag = line.flags.empty() ? nullptr : &line.flags.back();
    const bool ends_flag = word.starts_with("--") || (word == "-" && i + 1 == words.size());
    if (flag != nullptr && (NeedsValue(*flag) || !ends_flag)) {
      flag->values.emplace_back(word);
      line.value_texts.push_back({line.flags.size() - 1, word});
    } else if (word == "--help" || word == "-h") {
      return CommandLine{Action::kHelp};
    } else if (word == "--version" || word == "-v") {
      return CommandLine{Action::kVersion};
    } else if (word == "--check" || word == "--repair") {
      if (line.action != Action::kRepair)
        line.action = word == "--check" ? Action::kCheck : Action::kRepair;
      if (i + 1 < words.size() && !words[i + 1].starts_with("--"))
        line.flags.push_back({"dir", {std::string(words[++i])}});
    } else if (word == "-") {
      line.reads_standard_input = true;
    } else if (word.starts_with("--")) {
      KB_TRY(line.flags.emplace_back(), ParseFlag(word));
      if (const size_t gap = word.find_first_of(" \t\r\n"); gap != std::string_view::npos) {
        line.value_texts.push_back({line.flags.size() - 1, word.substr(gap + 1)});
      }
    } else if (i == 0 && !word.starts_with('-')) {
      line.file = word;
    } else {
      return Directive().Refuse(fmt::format("expected --name value at argument {}", i + 1));
    }
  }
  return line;
}

}  // namespace keybell
