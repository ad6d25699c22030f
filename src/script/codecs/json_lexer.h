#pragma once

#include <cstddef>
#include <string_view>

#include "script/codecs/lua_bytes.h"

namespace keybell {

enum class JsonToken {
  kObjectBegin,
  kObjectEnd,
  kArrayBegin,
  kArrayEnd,
  kString,
  kNumber,
  kTrue,
  kFalse,
  kNull,
  kColon,
  kComma,
  kEnd,
  kError,
};

// Splits JSON into tokens as leniently as cjson does. It takes one slot of the Lua stack.
class JsonLexer {
 public:
  // The text ends at its first zero byte. `any_number` admits all that C's strtod reads.
  JsonLexer(lua_State* lua, const char* text, bool any_number)
      : text_(text), at_(text), any_number_(any_number), unescaped_(lua) {}

  JsonToken Next();

  // About the latest token.
  std::string_view string() const { return string_; }
  double number() const { return number_; }
  int position() const { return static_cast<int>(token_start_ - text_) + 1; }
  // What error messages call `token`, which is the latest.
  const char* Describe(JsonToken token) const;

 private:
  JsonToken Take(size_t bytes, JsonToken token);
  JsonToken Fail(const char* reason);
  JsonToken Word(std::string_view word, JsonToken token);
  JsonToken Number();
  JsonToken String();
  std::string_view PlainRun();
  bool UnicodeEscape();

  const char* const text_;
  const char* at_;
  const bool any_number_;
  const char* token_start_ = nullptr;
  std::string_view string_;
  double number_ = 0;
  const char* error_ = nullptr;
  LuaBytes unescaped_;
};

}  // namespace keybell
