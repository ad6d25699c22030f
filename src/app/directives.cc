#include "app/directives.h"

#include <algorithm>
#include <map>

namespace keybell {
namespace {

// A mistyped line can put a password where the name belongs, so this echoes only what is plainly
// one.
std::string_view NameToShow(const Directive& directive) {
  const std::string_view name = directive.name;
  const size_t end = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz-_");
  const bool alone_on_a_line = directive.values.empty() && !directive.file.empty();
  if (end == std::string_view::npos) return alone_on_a_line ? "" : name;
  return name[end] == '=' || name[end] == ':' ? name.substr(0, end + 1) : "";
}

Status RefuseUnknown(Directive directive) {
  directive.name = std::string(NameToShow(directive));
  const bool joined = directive.name.ends_with('=') || directive.name.ends_with(':');
  return directive.Refuse(joined ? "a space must separate the name from the value"
                                 : "unknown directive");
}

}  // namespace

Status Directive::Refuse(std::string_view cause) const {
  const std::string place = file.empty() ? "command line" : fmt::format("{}, line {}", file, line);
  if (name.empty()) return Error("{}: {}", place, cause);
  return Error("{}: {}{}: {}", place, file.empty() ? "--" : "", name, cause);
}

Status Assign(const Settings::Row& setting, const Directive& directive, bool repeated) {
  const std::vector<std::string>& values = directive.values;
  // In a `user` line, # begins a password's hash.
  for (size_t i = 1; i < values.size() && !setting.Has(kFileOnly); ++i) {
    if (values[i].starts_with('#')) return directive.Refuse("a comment needs a line of its own");
  }
  if (values.size() != 1 && !setting.Has(kManyWords)) {
    return directive.Refuse(values.empty() ? "the value is missing"
                                           : "takes one value; put quotes around one with spaces");
  }
  const bool adds = repeated && setting.Has(kAddsUp) && !values.empty() && !values[0].empty();
  std::string joined = adds ? setting.value.get() : "";
  for (const std::string& value : values) joined.append(joined.empty() ? "" : " ").append(value);
  const Status set = setting.value.set(joined);
  return set.ok() ? Ok() : directive.Refuse(set.message());
}

Status Configure(const Settings& settings, std::span<const Directive> directives) {
  std::map<const Settings::Row*, const Directive*> last;  // in the table's order
  for (const Directive& directive : directives) {
    const Settings::Row* setting = settings.Find(directive.name);
    if (setting == nullptr) return RefuseUnknown(directive);
    KB_TRY(Assign(*setting, directive, last.contains(setting)));
    last[setting] = &directive;
  }
  for (const auto& [setting, directive] : last) {
    const Status applied = setting->apply ? setting->apply() : Ok();
    if (!applied.ok()) return directive->Refuse(applied.message());
  }
  return Ok();
}

}  // namespace keybell
