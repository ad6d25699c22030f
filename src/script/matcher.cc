#include "script/matcher.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace keybell {
namespace {

// `name` is what follows a %. The process keeps the C locale.
bool ClassHas(char name, unsigned char c) {
  bool has = false;
  // clang-format off
  switch (ToLower(name)) {
    case 'a': has = std::isalpha(c) != 0; break;
    case 'c': has = std::iscntrl(c) != 0; break;
    case 'd': has = std::isdigit(c) != 0; break;
    case 'l': has = std::islower(c) != 0; break;
    case 'p': has = std::ispunct(c) != 0; break;
    case 's': has = std::isspace(c) != 0; break;
    case 'u': has = std::isupper(c) != 0; break;
    case 'w': has = std::isalnum(c) != 0; break;
    case 'x': has = std::isxdigit(c) != 0; break;
    case 'z': has = c == 0; break;
    default: return static_cast<unsigned char>(name) == c;
  }
  // clang-format on
  return has == (name == ToLower(name));
}

}  // namespace

size_t Matcher::EndOfClass(size_t item) const {
  if (pattern_[item] == '%') {
    if (item + 1 == pattern_.size()) luaL_error(lua_, "malformed pattern (ends with '%%')");
    return item + 2;
  }
  if (pattern_[item] != '[') return item + 1;
  size_t end = item + (PatternAt(item + 1) == '^' ? 2 : 1);
  // The first member may be a bracket.
  do {
    if (end >= pattern_.size()) luaL_error(lua_, "malformed pattern (missing ']')");
    end += pattern_[end] == '%' ? 2 : 1;
  } while (PatternAt(end) != ']');
  return end + 1;
}

bool Matcher::SetHas(size_t set, size_t set_end, unsigned char c) const {
  const bool negated = pattern_[set + 1] == '^';
  const size_t bracket = set_end - 1;
  for (size_t i = set + (negated ? 2 : 1); i < bracket; ++i) {
    const auto member = static_cast<unsigned char>(pattern_[i]);
    bool has = member == c;
    if (member == '%') {
      has = ClassHas(pattern_[++i], c);
    } else if (pattern_[i + 1] == '-' && i + 2 < bracket) {
      i += 2;
      has = member <= c && c <= static_cast<unsigned char>(pattern_[i]);
    }
    if (has) return !negated;
  }
  return negated;
}

inline bool Matcher::Accepts(size_t at, size_t item, size_t item_end) {
  Spend(item_end - item);
  if (at >= subject_.size()) return false;
  switch (pattern_[item]) {
    case '.':
      return true;
    case '%':
      return ClassHas(pattern_[item + 1], subject_[at]);
    case '[':
      return SetHas(item, item_end, subject_[at]);
    default:
      return pattern_[item] == subject_[at];
  }
}

bool Matcher::IsFrontier(size_t at, size_t set, size_t set_end) const {
  return !SetHas(set, set_end, at == 0 ? '\0' : subject_[at - 1]) &&
         SetHas(set, set_end, at == subject_.size() ? '\0' : subject_[at]);
}

size_t Matcher::SkipBalanced(size_t at, size_t item) {
  if (item + 2 > pattern_.size()) luaL_error(lua_, "unbalanced pattern");
  if (at >= subject_.size() || subject_[at] != pattern_[item]) return kNoMatch;
  size_t open = 1;
  while (++at < subject_.size()) {
    Spend(1);
    if (subject_[at] == pattern_[item + 1]) {
      if (--open == 0) return at + 1;
    } else if (subject_[at] == pattern_[item]) {
      ++open;
    }
  }
  return kNoMatch;
}

size_t Matcher::SkipCaptured(size_t at, int index) {
  if (index < 0 || index >= count_ || captures_[index].size == kOpen) {
    luaL_error(lua_, "invalid capture index");
  }
  const auto [start, size] = captures_[index];
  if (size == kPosition) return kNoMatch;
  Spend(size + 1);
  return subject_.substr(at).starts_with(subject_.substr(start, size)) ? at + size : kNoMatch;
}

size_t Matcher::OpenCapture(size_t at, size_t item) {
  if (count_ == kMaxCaptures) luaL_error(lua_, "too many captures");
  const bool position = PatternAt(item) == ')';
  captures_[count_++] = {at, position ? kPosition : kOpen};
  const size_t end = Branch(at, position ? item + 1 : item);
  if (end == kNoMatch) --count_;
  return end;
}

size_t Matcher::CloseCapture(size_t at, size_t item) {
  int index = count_ - 1;
  while (index >= 0 && captures_[index].size != kOpen) --index;
  if (index < 0) return luaL_error(lua_, "invalid pattern capture");
  captures_[index].size = at - captures_[index].start;
  const size_t end = Branch(at, item);
  if (end == kNoMatch) captures_[index].size = kOpen;
  return end;
}

size_t Matcher::MatchRepeated(size_t at, size_t item, size_t suffix) {
  const char kind = pattern_[suffix];
  if (kind == '-') {
    size_t end = Branch(at, suffix + 1);
    while (end == kNoMatch && Accepts(at, item, suffix)) end = Branch(++at, suffix + 1);
    return end;
  }
  size_t count = 0;
  while (Accepts(at + count, item, suffix)) ++count;
  for (size_t tries = kind == '+' ? count : count + 1; tries > 0; --tries, --count) {
    if (const size_t end = Branch(at + count, suffix + 1); end != kNoMatch) return end;
  }
  return kNoMatch;
}

size_t Matcher::Branch(size_t at, size_t item) {
  if (++depth_ > kMaxDepth) luaL_error(lua_, "pattern too complex");
  Spend(1);
  const size_t end = Match(at, item);
  --depth_;
  return end;
}

size_t Matcher::Match(size_t at, size_t item) {
  while (item < pattern_.size() && at != kNoMatch) {
    const char first = pattern_[item];
    if (first == '(') return OpenCapture(at, item + 1);
    if (first == ')') return CloseCapture(at, item + 1);
    if (first == '$' && item + 1 == pattern_.size()) return at == subject_.size() ? at : kNoMatch;

    const char escaped = first == '%' ? PatternAt(item + 1) : '\0';
    if (escaped == 'b') {
      at = SkipBalanced(at, item + 2);
      item += 4;
    } else if (escaped == 'f') {
      const size_t set = item + 2;
      if (PatternAt(set) != '[') luaL_error(lua_, "missing '[' after '%%f' in pattern");
      item = EndOfClass(set);
      Spend(item - set);
      if (!IsFrontier(at, set, item)) return kNoMatch;
    } else if (escaped >= '0' && escaped <= '9') {
      at = SkipCaptured(at, escaped - '1');
      item += 2;
    } else {
      const size_t suffix = EndOfClass(item);
      const char kind = PatternAt(suffix);
      if (kind == '*' || kind == '+' || kind == '-') return MatchRepeated(at, item, suffix);
      const bool accepted = Accepts(at, item, suffix);
      if (kind == '?') {
        item = suffix + 1;
        if (const size_t end = accepted ? Branch(at + 1, item) : kNoMatch; end != kNoMatch) {
          return end;
        }
      } else {
        item = suffix;
        at = accepted ? at + 1 : kNoMatch;
      }
    }
  }
  return at;
}

size_t Matcher::MatchAt(size_t start) {
  count_ = 0;
  const size_t end = Branch(start, 0);
  if (end != kNoMatch) whole_ = subject_.substr(start, end - start);
  return end;
}

void Matcher::PushCapture(int index) const {
  if (index >= count_) {
    if (index > 0) luaL_error(lua_, "invalid capture index");
    return PushText(lua_, whole_);
  }
  const auto [start, size] = captures_[index];
  if (size == kOpen) luaL_error(lua_, "unfinished capture");
  if (size == kPosition) return lua_pushinteger(lua_, static_cast<lua_Integer>(start + 1));
  PushText(lua_, subject_.substr(start, size));
}

int Matcher::PushCaptures() const {
  const int count = std::max(count_, 1);
  luaL_checkstack(lua_, count, "too many captures");
  for (int i = 0; i < count; ++i) PushCapture(i);
  return count;
}

}  // namespace keybell
