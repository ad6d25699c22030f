#include "app/config_text.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace keybell {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kBlanks = " \t\f\v";
constexpr std::string_view kHeading = "# Added by CONFIG REWRITE";

struct Line {
  std::string_view margin;  // any byte-order mark, and the indentation
  std::string body;
  std::string_view ending;
};

// At CRLF, LF or CR. Joining the parts gives `text` again.
std::vector<Line> SplitLines(std::string_view text) {
  const auto take = [&text](size_t size) {
    const std::string_view taken = text.substr(0, size);
    text.remove_prefix(taken.size());
    return taken;
  };
  std::vector<Line> lines;
  while (!text.empty()) {
    // Files that were joined together have marks on later lines too.
    const size_t mark = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
    Line& line = lines.emplace_back();
    line.margin = take(text.find_first_not_of(kBlanks, mark));
    line.body = take(text.find_first_of("\r\n"));
    line.ending = take(text.starts_with("\r\n") ? 2 : 1);
  }
  return lines;
}

// Whether these directives alone would give the setting the value that it has.
bool GivePresentValue(const Settings::Row& setting, std::span<const Directive* const> directives) {
  const std::string present = setting.value.get();
  if (directives.empty()) return present == setting.default_value;
  // Only the setting can say whether 1gb is 1073741824.
  bool valid = setting.value.set(setting.default_value).ok();
  for (const Directive* directive : directives) {
    valid = valid && Assign(setting, *directive, directive != directives.front()).ok();
  }
  const bool same = valid && setting.value.get() == present;
  return setting.value.set(present).ok() && same;
}

void Append(std::vector<Line>& lines, std::vector<std::string> additions) {
  if (additions.empty()) return;
  const std::string_view ending = lines.empty() || lines[0].ending.empty() ? "\n" : lines[0].ending;
  if (!lines.empty() && lines.back().ending.empty()) lines.back().ending = ending;
  if (std::ranges::count(lines, kHeading, &Line::body) == 0) {
    lines.push_back({"", std::string(kHeading), ending});
  }
  for (std::string& addition : additions) lines.push_back({"", std::move(addition), ending});
}

}  // namespace

Result<std::vector<std::string>> LinesOf(std::string_view text, const std::string& file) {
  if (text.find('\0') != std::string_view::npos) {
    return Error("{}: is UTF-16 or not text; save it as UTF-8", file);
  }
  std::vector<std::string> bodies;
  for (Line& line : SplitLines(text)) bodies.push_back(std::move(line.body));
  return bodies;
}

std::string EditLines(std::string_view text, const std::map<size_t, std::string>& changes,
                      std::vector<std::string> additions) {
  std::vector<Line> lines = SplitLines(text);
  for (const auto& [number, body] : changes) {
    Line& line = lines[number - 1];
    line = body.empty() ? Line() : Line{line.margin, body, line.ending};
  }
  std::erase_if(lines, [](const Line& line) {
    return line.margin.empty() && line.body.empty() && line.ending.empty();
  });
  Append(lines, std::move(additions));

  std::string edited;
  for (const Line& line : lines) edited.append(line.margin).append(line.body).append(line.ending);
  return edited;
}

Result<std::vector<Directive>> ParseConfig(std::string_view text, const std::string& file) {
  KB_TRY(const std::vector<std::string> lines, LinesOf(text, file));
  std::vector<Directive> directives;
  size_t number = 0;
  for (const std::string& line : lines) {
    ++number;
    if (line.empty() || line.starts_with('#')) continue;
    const auto words = SplitWords(line);
    if (!words) return Directive{.file = file, .line = number}.Refuse("unbalanced quotes");
    directives.push_back(
        {ToLower(words->front()), {words->begin() + 1, words->end()}, file, number});
  }
  return directives;
}

std::string SpellValue(const Setting& setting, std::string_view value) {
  const bool many = (setting.flags & kManyWords) != 0;
  const auto is_plain = [many](char c) {
    return c == ' ' ? many : c > ' ' && c <= '~' && c != '"' && c != '\'' && c != '#';
  };
  const bool plain = !value.empty() && std::ranges::all_of(value, is_plain) &&
                     !value.starts_with(' ') && !value.ends_with(' ') &&
                     value.find("  ") == std::string_view::npos;
  return plain ? std::string(value) : Quote(value);
}

std::string RewriteConfig(std::string_view text, const std::string& file,
                          std::span<const Directive> directives, const Settings& settings) {
  std::map<const Settings::Row*, std::vector<const Directive*>> mentions;
  for (const Directive& directive : directives) {
    mentions[settings.Find(directive.name)].push_back(&directive);
  }

  std::map<size_t, std::string> changes;
  std::vector<std::string> additions;
  for (const Settings::Row& setting : settings.all()) {
    const std::vector<const Directive*>& given = mentions[&setting];
    // A request for a missing feature stays, even where a flag overrides it: it is the user's
    // intent.
    if (setting.Has(kFileOnly | kUnbuilt) || GivePresentValue(setting, given)) continue;

    for (const Directive* directive : given) {
      if (directive->file == file && directive != given.back()) changes[directive->line] = "";
    }
    // Redis would refuse `replicaof ""`.
    if (setting.Has(kManyWords) && setting.default_value.empty() && setting.value.get().empty() &&
        std::ranges::all_of(given, [&](const Directive* line) { return line->file == file; })) {
      changes[given.back()->line] = "";
      continue;
    }
    const std::string value = SpellValue(setting, setting.value.get());
    const bool adds_to_included =
        setting.Has(kAddsUp) && !setting.value.get().empty() &&
        std::ranges::any_of(given, [&](const Directive* line) { return line->file != file; });
    if (adds_to_included) {
      if (given.back()->file == file) changes[given.back()->line] = "";
      additions.push_back(fmt::format("{} \"\"", setting.name));
      additions.push_back(fmt::format("{} {}", setting.name, value));
    } else if (!given.empty() && given.back()->file == file) {
      changes[given.back()->line] = fmt::format("{} {}", given.back()->name, value);
    } else {
      additions.push_back(fmt::format("{} {}", setting.name, value));
    }
  }
  return EditLines(text, changes, std::move(additions));
}

}  // namespace keybell
