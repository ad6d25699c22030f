// Each line is a pattern, and a subject for all patterns. Glob and the pattern index must agree
// with a plain matcher, also once patterns have left the index.

#include "base/glob.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/check.h"
#include "events/pattern_index.h"
#include "support/target.h"

namespace keybell {
namespace {

// Removes the first element, which is no star, and tells whether it takes `byte`.
bool TakeElement(std::string_view& pattern, char byte) {
  const auto take = [&pattern] {
    const auto first = static_cast<int8_t>(pattern.front());
    pattern.remove_prefix(1);
    return first;
  };
  const auto subject = static_cast<int8_t>(byte);
  const int8_t first = take();
  if (first == '?') return true;
  if (first == '\\' && !pattern.empty()) return take() == subject;
  if (first != '[') return first == subject;

  const bool negated = pattern.starts_with('^') && take() != 0;
  bool found = false;
  while (!pattern.empty()) {
    const int8_t member = take();
    if (member == ']') break;
    if (member == '\\' && !pattern.empty()) {
      found |= take() == subject;
    } else if (pattern.size() >= 2 && pattern.front() == '-') {
      take();
      const int8_t other = take();
      found |= std::min(member, other) <= subject && subject <= std::max(member, other);
    } else {
      found |= member == subject;
    }
  }
  return found != negated;
}

// By the rule for channels: the empty one matches only the empty pattern.
bool PlainlyMatches(std::string_view pattern, std::string_view subject) {
  if (subject.empty()) return pattern.empty();
  std::vector<size_t> reached = {0};
  while (!pattern.empty() && !reached.empty()) {
    std::vector<size_t> next;
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      for (size_t at = reached.front(); at <= subject.size(); ++at) next.push_back(at);
    } else {
      for (const size_t at : reached) {
        std::string_view rest = pattern;
        if (at < subject.size() && TakeElement(rest, subject[at])) next.push_back(at + 1);
      }
      TakeElement(pattern, 0);
    }
    reached = std::move(next);
  }
  return !reached.empty() && reached.back() == subject.size();
}

struct Line {
  std::string_view text;
  bool indexed = true;
  int visits = 0;
};

void CheckIndex(PatternIndex<Line>& index, std::vector<Line>& lines) {
  for (const Line& subject : lines) {
    index.ForEachMatch(subject.text, [](Line& pattern) { ++pattern.visits; });
    for (Line& pattern : lines) {
      const bool expected = pattern.indexed && PlainlyMatches(pattern.text, subject.text);
      KB_CHECK(std::exchange(pattern.visits, 0) == int{expected});
      if (!pattern.indexed) continue;
      KB_CHECK(Glob::Compile(pattern.text)->Matches(subject.text) ==
               (expected || pattern.text == "*"));
    }
  }
}

struct GlobTarget final : FuzzTarget {
  void Check(std::string_view input) override {
    constexpr size_t kMostLines = 12;
    constexpr size_t kLongest = 200;
    std::vector<Line> lines;
    while (!input.empty() && lines.size() < kMostLines) {
      lines.push_back({TakeUntil(input, "\n").substr(0, kLongest)});
    }
    PatternIndex<Line> index;
    for (Line& line : lines) KB_CHECK(index.Insert(line.text, &line).ok());
    for (const size_t first : {0, 1}) {
      CheckIndex(index, lines);
      for (size_t i = first; i < lines.size(); i += 2) {
        KB_CHECK(index.Erase(lines[i].text, &lines[i]));
        lines[i].indexed = false;
      }
    }
    KB_CHECK(index.empty());
  }
};

const bool kAdded = AddTarget<GlobTarget>("glob", 200);

}  // namespace
}  // namespace keybell
