#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "script/sandbox.h"

namespace keybell {

// Matches one of Lua 5.1's patterns against a subject, by backtracking. A malformed pattern raises
// its error when matching gets there.
class Matcher {
 public:
  static constexpr size_t kNoMatch = std::string_view::npos;

  // `pattern` is without its anchor. Both texts must stay on the stack.
  Matcher(lua_State* lua, std::string_view subject, std::string_view pattern)
      : lua_(lua), sandbox_(Sandbox::Of(lua)), subject_(subject), pattern_(pattern) {}

  // Where a match that starts at `start` ends, or kNoMatch.
  size_t MatchAt(size_t start);

  // These are about the last match. Without captures, the whole of it counts as the first.
  int capture_count() const { return count_; }
  void PushCapture(int index) const;
  int PushCaptures() const;

 private:
  static constexpr int kMaxCaptures = 32;
  static constexpr int kMaxDepth = 1000;
  static constexpr size_t kOpen = SIZE_MAX;
  static constexpr size_t kPosition = SIZE_MAX - 1;

  struct Capture {
    size_t start;
    size_t size;  // or kOpen, or kPosition
  };

  // `at` is a place in the subject, and `item` one in the pattern.
  size_t Match(size_t at, size_t item);
  size_t Branch(size_t at, size_t item);
  size_t OpenCapture(size_t at, size_t item);
  size_t CloseCapture(size_t at, size_t item);
  size_t MatchRepeated(size_t at, size_t item, size_t suffix);
  size_t SkipBalanced(size_t at, size_t item);
  size_t SkipCaptured(size_t at, int index);
  bool IsFrontier(size_t at, size_t set, size_t set_end) const;
  size_t EndOfClass(size_t item) const;
  bool Accepts(size_t at, size_t item, size_t item_end);
  bool SetHas(size_t set, size_t set_end, unsigned char c) const;
  char PatternAt(size_t item) const { return item < pattern_.size() ? pattern_[item] : '\0'; }
  void Spend(size_t steps) { sandbox_.Spend(lua_, steps); }

  lua_State* lua_;
  Sandbox& sandbox_;
  std::string_view subject_;
  std::string_view pattern_;
  std::string_view whole_;
  int depth_ = 0;
  int count_ = 0;
  std::array<Capture, kMaxCaptures> captures_;
};

}  // namespace keybell
