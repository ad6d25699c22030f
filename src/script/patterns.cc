#include "script/patterns.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "script/matcher.h"

namespace keybell {
namespace {

constexpr size_t kNoMatch = Matcher::kNoMatch;

// In Lua 5.1 a pattern ends at its first zero byte.
std::string_view PatternAt(lua_State* lua, int index) { return luaL_checkstring(lua, index); }

bool TakeAnchor(std::string_view& pattern) {
  const bool anchored = pattern.starts_with('^');
  if (anchored) pattern.remove_prefix(1);
  return anchored;
}

size_t StartOfSearch(lua_State* lua, std::string_view subject) {
  const lua_Integer given = luaL_optinteger(lua, 3, 1);
  const lua_Integer size = std::ssize(subject);
  return std::clamp<lua_Integer>(given < 0 ? given + size : given - 1, 0, size);
}

void PushBounds(lua_State* lua, size_t start, size_t end) {
  lua_pushinteger(lua, static_cast<lua_Integer>(start + 1));
  lua_pushinteger(lua, static_cast<lua_Integer>(end));
}

int PushNothing(lua_State* lua) {
  lua_pushnil(lua);
  return 1;
}

int Search(lua_State* lua, bool with_bounds) {
  const std::string_view subject = CheckText(lua, 1);
  std::string_view pattern = PatternAt(lua, 2);
  const size_t first = StartOfSearch(lua, subject);
  const size_t last = TakeAnchor(pattern) ? first : subject.size();
  Matcher matcher(lua, subject, pattern);
  for (size_t start = first; start <= last; ++start) {
    const size_t end = matcher.MatchAt(start);
    if (end == kNoMatch) continue;
    if (!with_bounds) return matcher.PushCaptures();
    PushBounds(lua, start, end);
    return 2 + (matcher.capture_count() > 0 ? matcher.PushCaptures() : 0);
  }
  return PushNothing(lua);
}

int Match(lua_State* lua) { return Search(lua, false); }

int Find(lua_State* lua) {
  const std::string_view subject = CheckText(lua, 1);
  const std::string_view wanted = CheckText(lua, 2);
  const std::string_view pattern = PatternAt(lua, 2);
  if (lua_toboolean(lua, 4) == 0 && pattern.find_first_of("^$*+?.([%-") != std::string_view::npos) {
    return Search(lua, true);
  }
  // Unlike string_view::find, this takes linear time.
  const std::string_view rest = subject.substr(StartOfSearch(lua, subject));
  Sandbox::Of(lua).Spend(lua, rest.size() / 16);
  const void* found = memmem(rest.data(), rest.size(), wanted.data(), wanted.size());
  if (found == nullptr) return PushNothing(lua);
  const size_t start = static_cast<const char*>(found) - subject.data();
  PushBounds(lua, start, start + wanted.size());
  return 2;
}

// The upvalues are the subject, the pattern, and where to go on.
int NextMatch(lua_State* lua) {
  const std::string_view subject = TextAt(lua, lua_upvalueindex(1));
  Matcher matcher(lua, subject, lua_tostring(lua, lua_upvalueindex(2)));
  for (size_t start = lua_tointeger(lua, lua_upvalueindex(3)); start <= subject.size(); ++start) {
    const size_t end = matcher.MatchAt(start);
    if (end == kNoMatch) continue;
    lua_pushinteger(lua, static_cast<lua_Integer>(std::max(end, start + 1)));
    lua_replace(lua, lua_upvalueindex(3));
    return matcher.PushCaptures();
  }
  return 0;
}

int MatchAll(lua_State* lua) {
  CheckText(lua, 1);
  CheckText(lua, 2);
  lua_settop(lua, 2);
  lua_pushinteger(lua, 0);
  lua_pushcclosure(lua, NextMatch, 3);
  return 1;
}

// Builds the result of gsub, whose third argument says what replaces a match.
class Substitution {
 public:
  explicit Substitution(lua_State* lua) : lua_(lua), sandbox_(Sandbox::Of(lua)) {}

  void Append(std::string_view text) {
    sandbox_.CheckSize(lua_, result_.size() + text.size());
    result_ += text;
  }

  void Replace(const Matcher& matcher, std::string_view match) {
    if (lua_isstring(lua_, 3) != 0) return Expand(matcher, match);
    sandbox_.CheckMayGoOn(lua_);
    if (lua_istable(lua_, 3)) {
      matcher.PushCapture(0);
      lua_gettable(lua_, 3);
    } else {
      lua_pushvalue(lua_, 3);
      lua_call(lua_, matcher.PushCaptures(), 1);
    }
    if (lua_toboolean(lua_, -1) != 0 && lua_isstring(lua_, -1) == 0) {
      luaL_error(lua_, "invalid replacement value (a %s)", luaL_typename(lua_, -1));
    }
    Append(lua_toboolean(lua_, -1) != 0 ? TextAt(lua_, -1) : match);
    lua_pop(lua_, 1);
  }

  void Push() const { PushText(lua_, result_); }

 private:
  void Expand(const Matcher& matcher, std::string_view match) {
    std::string_view form = TextAt(lua_, 3);
    sandbox_.Spend(lua_, form.size());
    for (size_t escape = 0; (escape = form.find('%')) != std::string_view::npos;) {
      Append(form.substr(0, escape));
      const char name = escape + 1 < form.size() ? form[escape + 1] : '\0';
      form.remove_prefix(std::min(form.size(), escape + 2));
      if (name >= '1' && name <= '9') {
        matcher.PushCapture(name - '1');
        Append(TextAt(lua_, -1));
        lua_pop(lua_, 1);
      } else {
        Append(name == '0' ? match : std::string_view(&name, 1));
      }
    }
    Append(form);
  }

  lua_State* lua_;
  Sandbox& sandbox_;
  std::string result_;
};

int Substitute(lua_State* lua) {
  const std::string_view subject = CheckText(lua, 1);
  std::string_view pattern = PatternAt(lua, 2);
  const lua_Integer most = luaL_optinteger(lua, 4, std::ssize(subject) + 1);
  luaL_argcheck(lua, lua_isstring(lua, 3) || lua_isfunction(lua, 3) || lua_istable(lua, 3), 3,
                "string/function/table expected");
  const size_t last = TakeAnchor(pattern) ? 0 : subject.size();
  Matcher matcher(lua, subject, pattern);
  Substitution result(lua);
  lua_Integer count = 0;
  size_t copied = 0;
  for (size_t start = 0; start <= last && count < most; start = std::max(start + 1, copied)) {
    const size_t end = matcher.MatchAt(start);
    if (end == kNoMatch) continue;
    ++count;
    result.Append(subject.substr(copied, start - copied));
    result.Replace(matcher, subject.substr(start, end - start));
    copied = end;
  }
  result.Append(subject.substr(copied));
  result.Push();
  lua_pushinteger(lua, count);
  return 2;
}

}  // namespace

void AddPatternFunctions(lua_State* lua) {
  SetFunction(lua, "find", Find);
  SetFunction(lua, "match", Match);
  SetFunction(lua, "gmatch", MatchAll);
  SetFunction(lua, "gsub", Substitute);
}

}  // namespace keybell
