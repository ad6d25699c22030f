#include <algorithm>
#include <lua.hpp>
#include <string_view>

#include "script/codecs/json.h"
#include "script/codecs/json_lexer.h"
#include "script/codecs/lua_bytes.h"
#include "script/stack.h"

namespace keybell {
namespace {

// Room for this many elements spares a table its first three rehashes.
constexpr int kFirstTableSize = 4;

class Decoder {
 public:
  Decoder(lua_State* lua, const JsonSettings& settings, const char* text)
      : lua_(lua),
        settings_(settings),
        lexer_(lua, text, settings.decode_invalid_numbers),
        pacer_(lua) {}

  void Document() {
    Value(lexer_.Next(), 0);
    Expect(lexer_.Next(), JsonToken::kEnd, "the end");
  }

 private:
  [[noreturn]] void Refuse(JsonToken found, const char* expected) {
    RaiseCodecError(lua_, "Expected %s but found %s at character %d", expected,
                    lexer_.Describe(found), lexer_.position());
  }

  void Expect(JsonToken found, JsonToken wanted, const char* expected) {
    if (found != wanted) Refuse(found, expected);
  }

  void Value(JsonToken token, int depth) {
    pacer_.Step();
    switch (token) {
      case JsonToken::kString:
        return PushText(lua_, lexer_.string());
      case JsonToken::kNumber:
        return lua_pushnumber(lua_, lexer_.number());
      case JsonToken::kTrue:
      case JsonToken::kFalse:
        return lua_pushboolean(lua_, token == JsonToken::kTrue);
      case JsonToken::kNull:
        return lua_pushlightuserdata(lua_, nullptr);
      case JsonToken::kObjectBegin:
        return Object(Descend(depth));
      case JsonToken::kArrayBegin:
        return Array(Descend(depth));
      default:
        Refuse(token, "value");
    }
  }

  int Descend(int depth) {
    if (depth >= std::min(settings_.decode_max_depth, kMaxCodecDepth) || !lua_checkstack(lua_, 4)) {
      RaiseCodecError(lua_, "Found too many nested data structures (%d) at character %d", depth + 1,
                      lexer_.position());
    }
    return depth + 1;
  }

  void Object(int depth) {
    JsonToken token = lexer_.Next();
    if (token == JsonToken::kObjectEnd) return lua_newtable(lua_);
    lua_createtable(lua_, 0, kFirstTableSize);
    for (;; token = lexer_.Next()) {
      Expect(token, JsonToken::kString, "object key string");
      PushText(lua_, lexer_.string());
      Expect(lexer_.Next(), JsonToken::kColon, "colon");
      Value(lexer_.Next(), depth);
      lua_rawset(lua_, -3);
      token = lexer_.Next();
      if (token == JsonToken::kObjectEnd) return;
      Expect(token, JsonToken::kComma, "comma or object end");
    }
  }

  void Array(int depth) {
    JsonToken token = lexer_.Next();
    lua_createtable(lua_, token == JsonToken::kArrayEnd ? 0 : kFirstTableSize, 0);
    if (settings_.mark_arrays) MarkAsArray();
    if (token == JsonToken::kArrayEnd) return;
    for (int index = 1;; ++index, token = lexer_.Next()) {
      Value(token, depth);
      lua_rawseti(lua_, -2, index);
      token = lexer_.Next();
      if (token == JsonToken::kArrayEnd) return;
      Expect(token, JsonToken::kComma, "comma or array end");
    }
  }

  // Each array has a metatable of its own, since a script can change it.
  void MarkAsArray() {
    lua_createtable(lua_, 0, 1);
    lua_pushboolean(lua_, true);
    lua_setfield(lua_, -2, kJsonArrayMark);
    lua_setmetatable(lua_, -2);
  }

  lua_State* const lua_;
  const JsonSettings settings_;
  JsonLexer lexer_;
  Pacer pacer_;
};

}  // namespace

void DecodeJson(lua_State* lua, const JsonSettings& settings, std::string_view text) {
  if (text.size() >= 2 && (text[0] == '\0' || text[1] == '\0')) {
    RaiseCodecError(lua, "JSON parser does not support UTF-16 or UTF-32");
  }
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a zero byte follows it
  Decoder(lua, settings, text.data()).Document();
}

}  // namespace keybell
