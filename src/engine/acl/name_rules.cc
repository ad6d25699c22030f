#include "engine/acl/name_rules.h"

#include <algorithm>
#include <optional>

#include "engine/acl/rule_errors.h"

namespace keybell {
namespace {

// Whether `outer` takes all that `inner` takes from `offset` on, where it must fit.
bool CoversAt(const GlobRun& outer, const GlobRun& inner, size_t offset) {
  for (size_t i = 0; i < outer.size(); ++i) {
    if (!inner.IsSet(offset + i)) {
      if (!outer.Takes(i, inner.byte(offset + i))) return false;
      continue;
    }
    for (int value = 0; value < 256; ++value) {
      const auto byte = static_cast<char>(value);
      if (inner.Takes(offset + i, byte) && !outer.Takes(i, byte)) return false;
    }
  }
  return true;
}

// The only name that the glob matches, if it has no wildcard.
std::optional<std::string> OnlyMatch(const Glob& glob) {
  const GlobRun& run = glob.runs().front();
  if (glob.runs().size() > 1 || run.has_sets()) return std::nullopt;
  std::string name;
  for (size_t i = 0; i < run.size(); ++i) name += run.byte(i);
  return name;
}

// Proves it for an `outer` with at most one star, or an `inner` that is a plain name.
bool Covers(const Glob& outer, const Glob& inner) {
  if (const auto name = OnlyMatch(inner)) return outer.Matches(*name);
  if (inner.matches_everything()) return outer.matches_everything();
  const GlobRun& head = outer.runs().front();
  const GlobRun& tail = outer.runs().back();
  const GlobRun& inner_head = inner.runs().front();
  const GlobRun& inner_tail = inner.runs().back();
  const bool fixed_size = inner.runs().size() == 1;
  if (outer.runs().size() == 1) {
    return fixed_size && head.size() == inner_head.size() && CoversAt(head, inner_head, 0);
  }
  return outer.runs().size() == 2 && tail.size() <= inner_tail.size() &&
         head.size() + (fixed_size ? tail.size() : 0) <= inner_head.size() &&
         CoversAt(head, inner_head, 0) &&
         CoversAt(tail, inner_tail, inner_tail.size() - tail.size());
}

}  // namespace

Status NameRules::Add(std::string_view pattern, int access) {
  if (!IsOneWord(pattern)) return Error(kBadRule);
  if (const auto same = std::ranges::find(patterns_, pattern, &Pattern::text);
      same != patterns_.end()) {
    same->access |= access;
    return Ok();
  }
  KB_TRY(CheckRoomFor("patterns", patterns_.size()));
  Result<Glob> glob = Glob::Compile(pattern);
  if (!glob.ok()) return Error(glob.message().substr(glob.message().find(' ') + 1));  // less "ERR"
  patterns_.push_back({std::string(pattern), *std::move(glob), access});
  return Ok();
}

bool NameRules::AllowPattern(std::string_view text) const {
  return allow_all_ || std::ranges::count(patterns_, text, &Pattern::text) > 0;
}

bool NameRules::AllowEveryMatch(std::string_view glob, int access) const {
  if (allow_all_) return true;
  const Result<Glob> wanted = Glob::Compile(glob);
  return wanted.ok() && std::ranges::any_of(patterns_, [&](const Pattern& pattern) {
           return pattern.Grants(access) && (pattern.text == glob || Covers(pattern.glob, *wanted));
         });
}

std::string NameRules::Describe(char sign) const {
  // No rule may follow "~*", so one that was spelled "%RW~*" must stand alone as well.
  const auto is_all = [](const Pattern& pattern) {
    return pattern.glob.matches_everything() && pattern.Grants(kFullAccess);
  };
  if (allow_all_ || std::ranges::any_of(patterns_, is_all)) return {sign, '*'};
  std::string text;
  for (const Pattern& pattern : patterns_) {
    if (!text.empty()) text += ' ';
    if (!pattern.Grants(kFullAccess)) text += pattern.Grants(kReadAccess) ? "%R" : "%W";
    text.append(1, sign).append(pattern.text);
  }
  return text;
}

}  // namespace keybell
