#include "script/string_functions.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/c_format.h"
#include "base/numbers.h"
#include "script/codecs/lua_bytes.h"
#include "script/sandbox.h"

namespace keybell {
namespace {

// Positions count from 1, or from the end if they are negative.
std::string_view Between(std::string_view text, lua_Integer first, lua_Integer last) {
  const lua_Integer size = std::ssize(text);
  first = std::max<lua_Integer>(first < 0 ? first + size + 1 : first, 1);
  last = std::min(last < 0 ? last + size + 1 : last, size);
  return first <= last ? text.substr(first - 1, last - first + 1) : std::string_view();
}

int Sub(lua_State* lua) {
  const std::string_view text = CheckText(lua, 1);
  const lua_Integer first = luaL_checkinteger(lua, 2);
  PushText(lua, Between(text, first, luaL_optinteger(lua, 3, -1)));
  return 1;
}

int Byte(lua_State* lua) {
  const std::string_view text = CheckText(lua, 1);
  const lua_Integer first = luaL_optinteger(lua, 2, 1);
  const std::string_view bytes = Between(text, first, luaL_optinteger(lua, 3, first));
  const auto count = static_cast<int>(bytes.size());
  if (count > 1) luaL_checkstack(lua, count, "string slice too long");
  for (const char byte : bytes) lua_pushinteger(lua, static_cast<uint8_t>(byte));
  return count;
}

// LuaJIT does not keep the sign of a NaN, so none is shown.
double Shown(double number) { return std::isnan(number) ? std::abs(number) : number; }

// What follows a percent sign.
struct Directive {
  std::string_view modifiers;  // the flags, the width and the precision
  std::string_view flags;
  int width = 0;
  int precision = -1;
  char letter = '\0';
};

// Takes it from the start of `form`, which a zero byte follows.
Directive TakeDirective(lua_State* lua, std::string_view& form) {
  constexpr size_t kMostFlags = 5;
  const char* const start = form.begin();
  const char* at = start;
  const auto at_digit = [&at] { return *at >= '0' && *at <= '9'; };
  const auto take_count = [&] {
    int count = 0;
    for (int i = 0; i < 2 && at_digit(); ++i) count = count * 10 + (*at++ - '0');
    return count;
  };
  Directive directive;
  while (*at == '-' || *at == '+' || *at == ' ' || *at == '#' || *at == '0') ++at;
  directive.flags = {start, at};
  if (directive.flags.size() > kMostFlags) luaL_error(lua, "invalid format (repeated flags)");
  directive.width = take_count();
  if (*at == '.') {
    ++at;
    directive.precision = take_count();
  }
  if (at_digit()) luaL_error(lua, "invalid format (width or precision too long)");
  directive.modifiers = {start, at};
  directive.letter = *at;
  form.remove_prefix(std::min(form.size(), directive.modifiers.size() + 1));
  return directive;
}

class Formatter {
 public:
  explicit Formatter(lua_State* lua) : lua_(lua), count_(lua_gettop(lua)), output_(lua) {}

  std::string_view Format(std::string_view form) {
    int argument = 1;
    for (size_t percent = 0; (percent = form.find('%')) != std::string_view::npos;) {
      output_.Append(form.substr(0, percent));
      form.remove_prefix(percent + 1);
      if (form.starts_with('%')) {
        output_.Append('%');
        form.remove_prefix(1);
        continue;
      }
      ++argument;
      luaL_argcheck(lua_, argument <= count_, argument, "no value");
      Convert(TakeDirective(lua_, form), argument);
    }
    output_.Append(form);
    return output_.view();
  }

 private:
  // For a sign, the 309 digits of the greatest number, and 99 decimals.
  static constexpr size_t kRoom = 416;

  void Convert(const Directive& directive, int argument) {
    switch (directive.letter) {
      case 'd':
      case 'i':
        return Signed(directive, luaL_checkinteger(lua_, argument));
      case 'u':
        return Unsigned(directive, argument, 10);
      case 'o':
        return Unsigned(directive, argument, 8);
      case 'x':
      case 'X':
        return Unsigned(directive, argument, 16);
      case 'e':
        return Real(directive, argument, std::chars_format::scientific);
      case 'f':
        return Real(directive, argument, std::chars_format::fixed);
      case 'g':
        return Real(directive, argument, std::chars_format::general);
      case 'E':
      case 'G':
        return Print(directive, "", Shown(luaL_checknumber(lua_, argument)));
      case 'c': {
        const auto byte = static_cast<char>(luaL_checkinteger(lua_, argument));
        return Pad(directive, {&byte, 1});
      }
      case 's':
        return Pad(directive, Text(argument).substr(0, static_cast<size_t>(directive.precision)));
      case 'q':
        return Quoted(Text(argument));
      default:
        const char letter[] = {directive.letter, '\0'};
        luaL_error(lua_, "invalid option '%%%s' to 'format'", letter);
    }
  }

  std::string_view Text(int argument) {
    if (lua_type(lua_, argument) != LUA_TNUMBER) return CheckText(lua_, argument);
    return {number_, WriteRounded(number_, Shown(lua_tonumber(lua_, argument)), kLuaDigits)};
  }

  // This takes any directive, but is several times slower than to_chars.
  template <typename Number>
  void Print(const Directive& directive, std::string_view length, Number number) {
    std::string form = "%";
    form.append(directive.modifiers).append(length) += directive.letter;
    output_.EndAt(WriteAsC(output_.Reserve(kRoom), kRoom, form.c_str(), number));
  }

  // Whether the directive asks for nothing but a width, filled with spaces or with zeros.
  static bool OnlyPads(const Directive& directive) {
    return directive.precision < 0 && (directive.flags.empty() || directive.flags == "0");
  }

  void Digits(const Directive& directive, uint64_t number, int base) {
    char* const end = std::to_chars(number_, std::end(number_), number, base).ptr;
    Pad(directive, {number_, end}, directive.flags.empty() ? ' ' : '0');
  }

  void Signed(const Directive& directive, int64_t number) {
    if (directive.modifiers.empty()) {
      return output_.EndAt(WriteInteger(output_.Reserve(kMaxNumberSize), number));
    }
    if (number >= 0 && OnlyPads(directive)) return Digits(directive, number, 10);
    Print(directive, "j", intmax_t{number});
  }

  void Unsigned(const Directive& directive, int argument, int base) {
    const uint64_t number = ToUnsigned(luaL_checknumber(lua_, argument));
    if (directive.letter != 'X' && OnlyPads(directive)) return Digits(directive, number, base);
    Print(directive, "j", uintmax_t{number});
  }

  void Real(const Directive& directive, int argument, std::chars_format style) {
    constexpr int kUsualPrecision = 6;
    const double number = Shown(luaL_checknumber(lua_, argument));
    if (!directive.flags.empty()) return Print(directive, "", number);
    const int precision = directive.precision < 0 ? kUsualPrecision : directive.precision;
    // %.0f and %.17g are how scripts get all the digits of an integer.
    const bool only_digits =
        directive.letter == 'f' ? precision == 0 : directive.letter == 'g' && precision >= 16;
    const int64_t whole = only_digits && std::abs(number) < 1e16 ? static_cast<int64_t>(number) : 0;
    char* const end = whole != 0 && whole == number
                          ? WriteInteger(number_, whole)
                          : std::to_chars(number_, std::end(number_), number, style, precision).ptr;
    Pad(directive, {number_, end});
  }

  void Pad(const Directive& directive, std::string_view text, char filler = ' ') {
    const bool left = directive.flags.find('-') != std::string_view::npos;
    if (left) output_.Append(text);
    for (auto size = std::ssize(text); size < directive.width; ++size) output_.Append(filler);
    if (!left) output_.Append(text);
  }

  void Quoted(std::string_view text) {
    output_.Append('"');
    for (const char byte : text) {
      if (byte == '\0' || byte == '\r') {
        output_.Append(byte == '\0' ? "\\000" : "\\r");
        continue;
      }
      if (byte == '"' || byte == '\\' || byte == '\n') output_.Append('\\');
      output_.Append(byte);
    }
    output_.Append('"');
  }

  lua_State* const lua_;
  const int count_;
  LuaBytes output_;
  char number_[kRoom];
};

int Format(lua_State* lua) {
  const std::string_view form = CheckText(lua, 1);
  Formatter formatter(lua);
  const std::string_view text = formatter.Format(form);
  Sandbox::Of(lua).Spend(lua, text.size());
  PushText(lua, text);
  return 1;
}

}  // namespace

void AddStringFunctions(lua_State* lua) {
  SetFunction(lua, "format", Format);
  SetFunction(lua, "sub", Sub);
  SetFunction(lua, "byte", Byte);
}

void PushNumberText(lua_State* lua, double number) {
  char text[kMaxNumberSize];
  PushText(lua, {text, WriteRounded(text, Shown(number), kLuaDigits)});
}

}  // namespace keybell
