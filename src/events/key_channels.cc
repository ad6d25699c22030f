#include "events/key_channels.h"

#include <algorithm>
#include <cctype>

#include "base/glob.h"

namespace keybell {
namespace {

bool Announces(const FamilyInfo& family, const EventInfo& event) {
  return family.names_fields ? event.letter == 'h' : !event.name.empty();
}

template <typename MayStartWith, typename MayEndWith>
std::vector<Announcement> Reach(const MayStartWith& may_start_with,
                                const MayEndWith& may_end_with) {
  std::vector<Announcement> reach;
  for (size_t f = 0; f < kFamilies.size(); ++f) {
    const FamilyInfo& family = kFamilies[f];
    if (!may_start_with(family.prefix)) continue;
    for (size_t e = 0; e < kEventCount; ++e) {
      const EventInfo& event = kEventTable[e];
      if (!Announces(family, event)) continue;
      if (family.ends_with_event && !may_end_with(std::string(":").append(event.name))) continue;
      reach.push_back({static_cast<Family>(f), static_cast<Event>(e)});
    }
  }
  return reach;
}

// Whether the run and the text agree as far as both go.
bool AgreeAtStart(const GlobRun& run, std::string_view text) {
  for (size_t i = 0; i < std::min(run.size(), text.size()); ++i) {
    if (!run.Takes(i, text[i])) return false;
  }
  return true;
}

bool AgreeAtEnd(const GlobRun& run, std::string_view text) {
  for (size_t i = 1; i <= std::min(run.size(), text.size()); ++i) {
    if (!run.Takes(run.size() - i, text[text.size() - i])) return false;
  }
  return true;
}

}  // namespace

std::vector<Announcement> ReachOfChannel(std::string_view channel) {
  return Reach([&](std::string_view prefix) { return channel.starts_with(prefix); },
               [&](std::string_view suffix) { return channel.ends_with(suffix); });
}

std::vector<Announcement> ReachOfPattern(std::string_view pattern) {
  // Every family's prefix starts with an underscore, and most patterns with a letter.
  if (pattern.empty() || std::isalnum(static_cast<unsigned char>(pattern[0])) != 0) return {};
  const Glob glob = *Glob::Compile(pattern);
  const std::span<const GlobRun> runs = glob.runs();
  const auto may_start_with = [&](std::string_view prefix) {
    const bool long_enough = runs.size() > 1 || runs.front().size() > prefix.size();
    return long_enough && AgreeAtStart(runs.front(), prefix);
  };
  return Reach(may_start_with,
               [&](std::string_view suffix) { return AgreeAtEnd(runs.back(), suffix); });
}

}  // namespace keybell
