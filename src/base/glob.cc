#include "base/glob.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace keybell {
namespace {

bool Skip(std::string_view& rest, char byte) {
  if (!rest.starts_with(byte)) return false;
  rest.remove_prefix(1);
  return true;
}

// A backslash that ends the pattern stands for itself.
std::string_view TakeLiteral(std::string_view& rest) {
  if (rest.size() >= 2) Skip(rest, '\\');
  return std::exchange(rest, rest.substr(1)).substr(0, 1);
}

std::string_view TakeOrdinary(std::string_view& rest) {
  const auto is_special = [](char c) { return c == '*' || c == '?' || c == '[' || c == '\\'; };
  const size_t size = std::ranges::find_if(rest, is_special) - rest.begin();
  return std::exchange(rest, rest.substr(size)).substr(0, size);
}

// The ends come in either order. Redis on x86-64 ranks them as signed, so 0x80 is the lowest.
ByteSet Range(char one_end, char other_end) {
  const uint8_t one_rank = one_end ^ 0x80;
  const uint8_t other_rank = other_end ^ 0x80;
  const auto [low, high] = std::minmax(one_rank, other_rank);
  const ByteSet ranks = ByteSet().set() >> (255 - (high - low)) << low;
  return ranks << 128 | ranks >> 128;
}

// Reads what follows a `[`, to its `]` or else to the end of the pattern.
ByteSet TakeClass(std::string_view& rest) {
  const bool negated = Skip(rest, '^');
  ByteSet set;
  while (!rest.empty() && !Skip(rest, ']')) {
    if (rest.size() >= 3 && rest[0] != '\\' && rest[1] == '-') {
      set |= Range(rest[0], rest[2]);
      rest.remove_prefix(3);
    } else {
      set.set(static_cast<uint8_t>(TakeLiteral(rest)[0]));
    }
  }
  return negated ? ~set : set;
}

// Reads up to the next star.
GlobRun TakeRun(std::string_view& rest) {
  GlobRun run;
  while (!rest.empty() && !rest.starts_with('*')) {
    if (Skip(rest, '?')) {
      run.Append(ByteSet().set());
    } else if (Skip(rest, '[')) {
      run.Append(TakeClass(rest));
    } else {
      run.Append(rest.starts_with('\\') ? TakeLiteral(rest) : TakeOrdinary(rest));
    }
  }
  return run;
}

}  // namespace

Result<Glob> Glob::Compile(std::string_view pattern) {
  if (pattern.size() > kMaxSize) {
    return Error("ERR pattern is longer than the limit of {} bytes", kMaxSize);
  }
  Glob glob;
  glob.matches_everything_ = pattern == "*";
  glob.runs_.reserve(3);
  glob.runs_.push_back(TakeRun(pattern));
  while (!pattern.empty()) {
    while (Skip(pattern, '*')) {
    }
    const GlobRun& run = glob.runs_.emplace_back(TakeRun(pattern));
    if (!pattern.empty() && run.has_sets() && run.size() > GlobRun::kMaxSearchedWithSets) {
      return Error(
          "ERR pattern has a part between two '*' that uses '?' or '[' and is longer than the "
          "limit of {} characters",
          GlobRun::kMaxSearchedWithSets);
    }
  }
  return glob;
}

bool Glob::Matches(std::string_view subject) const {
  const GlobRun& head = runs_.front();
  if (runs_.size() == 1) return subject.size() == head.size() && head.MatchesAt(subject, 0);
  if (subject.empty()) return matches_everything_;

  const GlobRun& tail = runs_.back();
  if (subject.size() < head.size() + tail.size() || !head.MatchesAt(subject, 0) ||
      !tail.MatchesAt(subject, subject.size() - tail.size())) {
    return false;
  }
  subject.remove_prefix(head.size());
  subject.remove_suffix(tail.size());

  // A run's leftmost match leaves the most for the later runs, so there is no going back.
  for (const GlobRun& run : runs().subspan(1, runs_.size() - 2)) {
    const size_t at = run.Find(subject);
    if (at == std::string_view::npos) return false;
    subject.remove_prefix(at + run.size());
  }
  return true;
}

}  // namespace keybell
