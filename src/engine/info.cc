#include "engine/info.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"

namespace keybell {

std::vector<std::pair<std::string_view, std::string_view>> InfoLine::Parts() const {
  std::vector<std::pair<std::string_view, std::string_view>> parts;
  for (std::string_view rest = value; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find(','));
    const size_t equals = part.find('=');
    if (equals == std::string_view::npos) return {};
    parts.emplace_back(part.substr(0, equals), part.substr(equals + 1));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
  }
  return parts;
}

// Redis's sections come in Redis's order.
Info::Info()
    : sections_{{"Server"},
                {"Clients"},
                {"Memory"},
                {"Persistence"},
                {"Threads"},
                {"Stats"},
                {"Replication"},
                {"CPU"},
                {"Modules"},
                {"Commandstats", false},
                {"Errorstats"},
                {"Latencystats", false},
                {"Eventstats", false},
                {"Cluster"},
                {"Keyspace"}} {}

void Info::Add(std::string_view section, std::function<void(InfoWriter&)> write) {
  auto found = std::ranges::find(sections_, section, &Section::name);
  if (found == sections_.end()) found = sections_.insert(found, {section});
  found->writers.push_back(std::move(write));
}

void Info::Write(Args sections, FunctionRef<void(std::string_view)> heading,
                 InfoWriter::Sink field) const {
  const auto named = [sections](std::string_view name) {
    return std::ranges::any_of(sections,
                               [name](auto word) { return EqualsIgnoringCase(word, name); });
  };
  const bool all = named("all") || named("everything");
  const bool usual = sections.empty() || named("default");
  InfoWriter writer(field);
  for (const Section& section : sections_) {
    const bool wanted = all || (usual && section.by_default) || named(section.name);
    if (!wanted || section.writers.empty()) continue;
    heading(section.name);
    for (const auto& write : section.writers) write(writer);
  }
}

std::vector<InfoSection> Info::Collect(Args sections) const {
  std::vector<InfoSection> found;
  Write(
      sections, [&found](std::string_view name) { found.push_back({name}); },
      [&found](std::string_view name, std::string_view value) {
        found.back().fields.push_back({std::string(name), std::string(value)});
      });
  return found;
}

std::string Info::Render(Args sections) const {
  constexpr size_t kUsualSize = 8 * kKiB;
  std::string text;
  text.reserve(kUsualSize);
  Write(
      sections,
      [&text](std::string_view name) {
        text.append(text.empty() ? "# " : "\r\n# ").append(name).append("\r\n");
      },
      [&text](std::string_view name, std::string_view value) {
        const size_t start = text.size();
        text.resize(start + name.size() + value.size() + 3);
        char* const end = CopyTo(CopyTo(CopyTo(&text[start], name), ":"), value);
        const std::string_view line(&text[start], end);
        for (const char breaks_line : {'\r', '\n'}) {
          if (line.find(breaks_line) != line.npos)
            std::replace(&text[start], end, breaks_line, ' ');
        }
        CopyTo(end, "\r\n");
      });
  return text;
}

void Info::Reset() const {
  for (const auto& reset : resets_) reset();
}

}  // namespace keybell
