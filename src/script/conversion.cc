#include "script/conversion.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

#include "script/sandbox.h"

namespace keybell {
namespace {

constexpr int kMaxDepth = 1000;
constexpr int kSlotsPerLevel = 6;
constexpr size_t kFormatSize = 3;  // of a verbatim string

class ReplyReader {
 public:
  ReplyReader(lua_State* lua, std::string_view reply) : lua_(lua), at_(reply.data()) {}

  void PushNext() {
    const char type = *at_++;
    switch (type) {
      case ':':
        return lua_pushnumber(lua_, static_cast<double>(Integer()));
      case '$':
      case '*': {
        const int64_t size = Integer();
        if (size < 0) return lua_pushboolean(lua_, 0);
        return type == '$' ? PushText(lua_, Bytes(size)) : PushArray(static_cast<int>(size));
      }
      case '+':
        return PushWrapped("ok", Line());
      case '-':
        return PushWrapped("err", Line());
      case '(':
        return PushWrapped("big_number", Line());
      case '#':
        return lua_pushboolean(lua_, Line() == "t" ? 1 : 0);
      case ',':
        return PushDouble();
      case '=':
        return PushVerbatim();
      case '%':
      case '~':
        return PushPairs(type == '%');
      default:
        Line();
        return lua_pushnil(lua_);
    }
  }

 private:
  int64_t Integer() {
    const bool negative = *at_ == '-';
    uint64_t magnitude = 0;
    for (at_ += negative ? 1 : 0; *at_ != '\r'; ++at_) magnitude = magnitude * 10 + (*at_ - '0');
    at_ += 2;
    return static_cast<int64_t>(negative ? 0 - magnitude : magnitude);
  }
  std::string_view Bytes(size_t size) { return {std::exchange(at_, at_ + size + 2), size}; }
  std::string_view Line() {
    size_t size = 0;
    while (at_[size] != '\r') ++size;
    return Bytes(size);
  }

  void PushWrapped(const char* field, std::string_view text) {
    lua_createtable(lua_, 0, 1);
    PushText(lua_, text);
    lua_setfield(lua_, -2, field);
  }

  void PushArray(int count) {
    luaL_checkstack(lua_, kSlotsPerLevel, nullptr);
    lua_createtable(lua_, count, 0);
    for (int i = 1; i <= count; ++i) {
      PushNext();
      lua_rawseti(lua_, -2, i);
    }
  }

  void PushPairs(bool has_values) {
    luaL_checkstack(lua_, kSlotsPerLevel, nullptr);
    const auto count = static_cast<int>(Integer());
    lua_createtable(lua_, 0, count);
    for (int i = 0; i < count; ++i) {
      PushNext();
      has_values ? PushNext() : lua_pushboolean(lua_, 1);
      lua_rawset(lua_, -3);
    }
    WrapAs(lua_, has_values ? "map" : "set");
  }

  void PushDouble() {
    const std::string_view text = Line();
    double number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    lua_pushnumber(lua_, number);
    WrapAs(lua_, "double");
  }

  void PushVerbatim() {
    const std::string_view text = Bytes(Integer());
    PushWrapped("format", text.substr(0, kFormatSize));
    PushText(lua_, text.substr(kFormatSize + 1));
    lua_setfield(lua_, -2, "string");
    WrapAs(lua_, "verbatim_string");
  }

  lua_State* lua_;
  const char* at_;
};

// It asks no metatable, so no Lua code runs meanwhile.
class ResultWriter {
 public:
  ResultWriter(lua_State* lua, OutputQueue& output, Protocol caller, Protocol script)
      : lua_(lua), output_(output), reply_(output, caller), script_(script) {}

  // Pops the value on top, which has this type.
  void Write(int type, int depth) {
    if (type == LUA_TNUMBER) {
      const double number = lua_tonumber(lua_, -1);
      reply_.Integer(std::fabs(number) < 0x1p63 ? static_cast<int64_t>(number) : INT64_MIN);
    } else if (type == LUA_TSTRING) {
      reply_.Bulk(TextAt(lua_, -1));
    } else if (type == LUA_TTABLE) {
      WriteTable(depth + 1);
    } else if (type == LUA_TBOOLEAN && script_ == Protocol::kResp3) {
      reply_.Boolean(lua_toboolean(lua_, -1) != 0);
    } else if (type == LUA_TBOOLEAN && lua_toboolean(lua_, -1) != 0) {
      reply_.Integer(1);
    } else {
      reply_.Null();
    }
    lua_pop(lua_, 1);
  }

 private:
  void Spend(size_t values) {
    constexpr size_t kStepsPerValue = 20;
    Sandbox::Of(lua_).Spend(lua_, (values + 1) * kStepsPerValue);
  }

  void WriteTable(int depth) {
    if (depth > kMaxDepth) RaiseErrorTable(lua_, "ERR reached lua stack limit");
    if (depth > 1) luaL_checkstack(lua_, kSlotsPerLevel, nullptr);
    // A table that holds another twice, and so on, makes a huge reply.
    CheckNotOverflowed(lua_, output_);

    const int table = lua_gettop(lua_);
    const bool special = MayHaveNames(table) && WriteSpecial(table, depth);
    lua_settop(lua_, table);
    if (!special) WriteArray(table, depth);
  }

  // For a short list, this is quicker than asking for each name.
  bool MayHaveNames(int table) {
    constexpr int kMostKeysSeen = 8;
    lua_pushnil(lua_);
    for (int i = 0; i < kMostKeysSeen; ++i) {
      if (lua_next(lua_, table) == 0) return false;
      lua_pop(lua_, 1);
      if (lua_type(lua_, -1) == LUA_TSTRING) break;
    }
    return true;
  }

  void WriteArray(int table, int depth) {
    int count = 0;
    for (;; ++count) {
      lua_rawgeti(lua_, table, count + 1);
      const bool ended = lua_isnil(lua_, -1);
      lua_pop(lua_, 1);
      if (ended) break;
    }
    Spend(count);
    reply_.Array(count);
    for (int i = 1; i <= count; ++i) {
      lua_rawgeti(lua_, table, i);
      Write(lua_type(lua_, -1), depth);
    }
  }

  // Leaves the field on top.
  bool Has(int table, std::string_view name, int type) {
    lua_settop(lua_, table);
    return PushRawField(lua_, table, name) == type;
  }

  bool WriteSpecial(int table, int depth) {
    if (Has(table, "err", LUA_TSTRING)) {
      reply_.Error(lua_tostring(lua_, -1));
    } else if (Has(table, "ok", LUA_TSTRING)) {
      reply_.Simple(lua_tostring(lua_, -1));
    } else if (Has(table, "double", LUA_TNUMBER)) {
      const double number = lua_tonumber(lua_, -1);
      reply_.Double(std::isnan(number) ? std::fabs(number) : number);
    } else if (Has(table, "big_number", LUA_TSTRING)) {
      WriteBigNumber(std::string(TextAt(lua_, -1)));
    } else if (Has(table, "verbatim_string", LUA_TTABLE) &&
               PushRawField(lua_, table + 1, "format") == LUA_TSTRING &&
               PushRawField(lua_, table + 1, "string") == LUA_TSTRING) {
      WriteVerbatim(lua_tostring(lua_, -2), TextAt(lua_, -1));
    } else if (Has(table, "map", LUA_TTABLE)) {
      WritePairs(true, depth);
    } else if (Has(table, "set", LUA_TTABLE)) {
      WritePairs(false, depth);
    } else {
      return false;
    }
    return true;
  }

  void WriteBigNumber(std::string digits) {
    std::ranges::replace_if(digits, [](char c) { return c == '\r' || c == '\n'; }, ' ');
    reply_.resp3() ? reply_.Encoded("(" + digits + "\r\n") : reply_.Bulk(digits);
  }

  void WriteVerbatim(std::string_view format, std::string_view text) {
    if (!reply_.resp3()) {
      reply_.Bulk(text);
      return;
    }
    std::string name(format.substr(0, kFormatSize));
    name.resize(kFormatSize, ' ');
    reply_.Encoded(fmt::format("={}\r\n{}:{}\r\n", kFormatSize + 1 + text.size(), name, text));
  }

  void WritePairs(bool with_values, int depth) {
    const int table = lua_gettop(lua_);
    size_t count = 0;
    for (lua_pushnil(lua_); lua_next(lua_, table) != 0; lua_pop(lua_, 1)) ++count;
    Spend(count);
    // The collector must not take pairs out of a weak table once they are counted.
    const int copy = table + 1;
    lua_createtable(lua_, static_cast<int>(2 * count), 0);
    int size = 0;
    for (lua_pushnil(lua_); lua_next(lua_, table) != 0;) {
      lua_pushvalue(lua_, -2);
      lua_rawseti(lua_, copy, ++size);
      with_values ? lua_rawseti(lua_, copy, ++size) : lua_pop(lua_, 1);
    }
    with_values ? reply_.Map(size / 2) : reply_.Set(size);
    for (int i = 1; i <= size; ++i) {
      lua_rawgeti(lua_, copy, i);
      Write(lua_type(lua_, -1), depth);
    }
  }

  lua_State* lua_;
  OutputQueue& output_;
  Reply reply_;
  Protocol script_;
};

}  // namespace

void PushReply(lua_State* lua, std::string_view reply) { ReplyReader(lua, reply).PushNext(); }

void CheckNotOverflowed(lua_State* lua, const OutputQueue& output) {
  if (output.overflowed()) Sandbox::Of(lua).CheckSize(lua, SIZE_MAX);
}

void WriteResult(lua_State* lua, OutputQueue& output, Protocol caller, Protocol script) {
  ResultWriter(lua, output, caller, script).Write(lua_type(lua, -1), 0);
  CheckNotOverflowed(lua, output);
}

}  // namespace keybell
