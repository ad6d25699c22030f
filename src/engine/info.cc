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

void InfoWriter::Add(std::string_view name, std::string value) {
  const auto breaks_line = [](char c) { return c == '\r' || c == '\n'; };
  InfoLine& field = fields_.emplace_back(InfoLine{std::string(name), std::move(value)});
  for (std::string* text : {&field.name, &field.value}) {
    if (std::ranges::any_of(*text, [](uint8_t byte) { return byte <= '\r'; })) {
      std::ranges::replace_if(*text, breaks_line, ' ');
    }
  }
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

std::vector<InfoSection> Info::Collect(Args sections) const {
  const auto named = [sections](std::string_view name) {
    return std::ranges::any_of(sections,
                               [name](auto word) { return EqualsIgnoringCase(word, name); });
  };
  const bool all = named("all") || named("everything");
  const bool usual = sections.empty() || named("default");
  constexpr size_t kUsualFields = 48;
  std::vector<InfoSection> found;
  for (const Section& section : sections_) {
    const bool wanted = all || (usual && section.by_default) || named(section.name);
    if (!wanted || section.writers.empty()) continue;
    InfoWriter writer(found.emplace_back(InfoSection{section.name}).fields);
    found.back().fields.reserve(kUsualFields);
    for (const auto& write : section.writers) write(writer);
  }
  return found;
}

std::string Info::Render(Args sections) const {
  std::string text;
  for (const auto& [heading, fields] : Collect(sections)) {
    text.append(text.empty() ? "# " : "\r\n# ").append(heading).append("\r\n");
    size_t size = 0;
    for (const auto& [name, value] : fields) size += name.size() + value.size() + 3;
    text.resize(text.size() + size);
    char* to = text.data() + text.size() - size;
    for (const auto& [name, value] : fields) {
      to = CopyTo(CopyTo(CopyTo(CopyTo(to, name), ":"), value), "\r\n");
    }
  }
  return text;
}

void Info::Reset() const {
  for (const auto& reset : resets_) reset();
}

}  // namespace keybell
