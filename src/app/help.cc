#include "app/help.h"

#include <algorithm>
#include <map>
#include <vector>

#include "app/config_text.h"

namespace keybell {
namespace {

constexpr std::string_view kUsage =
    R"(Usage: keybell-server [file.conf] [--name value]...
       keybell-server [file.conf] --check DIR    verify the files of a data folder
       keybell-server [file.conf] --repair DIR   cut a damaged log, keeping a copy of the rest
       keybell-server --help | --version

Each setting is a line "name value" of the file, or a flag, which overrides the file. With - as the
first or last argument, more lines are read from standard input.
)";

std::string Paragraph(std::string_view text, std::string_view indent) {
  constexpr size_t kWidth = 100;
  const size_t room = kWidth - indent.size();
  std::string lines;
  while (!text.empty()) {
    const std::string_view line =
        text.size() <= room ? text : text.substr(0, text.rfind(' ', room));
    lines.append(indent).append(line).append("\n");
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  return lines;
}

std::string Names(const Setting& setting) {
  if (setting.alias.empty()) return std::string(setting.name);
  return fmt::format("{} ({})", setting.name, setting.alias);
}

std::string DescribeWorking(const Settings::Row& setting) {
  std::string summary(setting.summary);
  if (setting.Has(kFixed | kFileOnly)) summary += " Only at start-up.";
  if (setting.Has(kProtected)) summary += " Protected.";
  return fmt::format("  {} {}\n{}", Names(setting), SpellValue(setting, setting.default_value),
                     Paragraph(summary, "      "));
}

std::string DescribeUnbuilt(const Settings::Row& setting) {
  const std::string off = setting.Has(kFileOnly) ? "" : SpellValue(setting, setting.default_value);
  return fmt::format("  {:<48}no {}\n", Names(setting) + " " + off, setting.summary);
}

}  // namespace

std::string HelpText(const Settings& settings) {
  std::vector<const Settings::Row*> rows;
  for (const Settings::Row& setting : settings.all()) rows.push_back(&setting);
  std::ranges::sort(rows, {}, &Setting::name);

  std::string working;
  std::string unbuilt;
  std::map<std::string_view, std::string> inert_by_summary;
  for (const Settings::Row* setting : rows) {
    if (setting->Has(kNoEffect)) {
      std::string& names = inert_by_summary[setting->summary];
      names.append(names.empty() ? "" : ", ").append(Names(*setting));
    } else if (setting->Has(kUnbuilt)) {
      unbuilt += DescribeUnbuilt(*setting);
    } else {
      working += DescribeWorking(*setting);
    }
  }

  std::string text = fmt::format(
      "{}\nSettings, with their defaults\n\n{}\n"
      "Refused with any other value, since to neglect them could lose data or weaken "
      "security\n\n{}\n"
      "Stored and read back, with no effect\n",
      kUsage, working, unbuilt);
  for (const auto& [summary, names] : inert_by_summary) {
    text += fmt::format("\n  {}\n{}", summary, Paragraph(names, "      "));
  }
  return text;
}

}  // namespace keybell
