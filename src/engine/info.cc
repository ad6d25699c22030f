#include "engine/info.h"

#include <algorithm>

#include "base/text.h"

namespace keybell {

void InfoWriter::Line(std::string_view name, std::string_view value) {
  text_.append(name).append(":");
  for (const char c : value) text_ += c == '\r' || c == '\n' ? ' ' : c;
  text_ += "\r\n";
}

// Redis's sections come in Redis's order.
Info::Info()
    : sections_{{"Server"},      {"Clients"}, {"Memory"},  {"Persistence"}, {"Stats"},
                {"Replication"}, {"CPU"},     {"Cluster"}, {"Keyspace"}} {}

void Info::Add(std::string_view section, std::function<void(InfoWriter&)> write) {
  auto found = std::ranges::find(sections_, section, &Section::name);
  if (found == sections_.end()) found = sections_.insert(found, {section});
  found->writers.push_back(std::move(write));
}

std::string Info::Render(Args sections) const {
  const auto named = [sections](std::string_view name) {
    return std::ranges::any_of(sections,
                               [name](auto word) { return EqualsIgnoringCase(word, name); });
  };
  const bool all = sections.empty() || named("all") || named("default") || named("everything");
  std::string text;
  InfoWriter writer(text);
  for (const Section& section : sections_) {
    if (section.writers.empty() || !(all || named(section.name))) continue;
    text.append(text.empty() ? "# " : "\r\n# ").append(section.name).append("\r\n");
    for (const auto& write : section.writers) write(writer);
  }
  return text;
}

void Info::Reset() const {
  for (const auto& reset : resets_) reset();
}

}  // namespace keybell
