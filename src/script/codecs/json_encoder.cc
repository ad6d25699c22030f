#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cmath>
#include <cstdint>
#include <lua.hpp>
#include <optional>
#include <string_view>

#include "base/bytes.h"
#include "base/numbers.h"
#include "script/codecs/json.h"
#include "script/codecs/lua_bytes.h"
#include "script/stack.h"

namespace keybell {
namespace {

// For each byte, the letter that follows its backslash, or 0 if it stands as it is.
constexpr auto kEscapes = [] {
  std::array<char, 256> escapes{};
  std::fill_n(escapes.begin(), 32, 'u');
  escapes[127] = 'u';
  constexpr std::string_view kBytes = "\b\f\n\r\t\"\\/";
  for (size_t i = 0; i < kBytes.size(); ++i) escapes[kBytes[i]] = "bfnrt\"\\/"[i];
  return escapes;
}();

// How many bytes at the start of `text` need no escape.
size_t PlainSize(std::string_view text) {
  using Block = uint8_t __attribute__((vector_size(16)));
  size_t size = 0;
  for (; size + sizeof(Block) <= text.size(); size += sizeof(Block)) {
    const auto block = Load<Block>(&text[size]);
    const auto found =
        (block < 32) | (block == '"') | (block == '\\') | (block == '/') | (block == 127);
    if (std::bit_cast<__uint128_t>(found) != 0) break;
  }
  while (size < text.size() && kEscapes[static_cast<uint8_t>(text[size])] == 0) ++size;
  return size;
}

class Encoder {
 public:
  Encoder(lua_State* lua, const JsonSettings& settings)
      : lua_(lua), settings_(settings), output_(lua), sorter_(lua, output_), pacer_(lua) {}

  std::string_view text() const { return output_.view(); }

  // Takes the value from the top of the stack.
  void Value(int depth) {
    pacer_.Step();
    switch (lua_type(lua_, -1)) {
      case LUA_TSTRING:
        String(CheckText(lua_, -1));
        break;
      case LUA_TNUMBER:
        Number(lua_tonumber(lua_, -1));
        break;
      case LUA_TBOOLEAN:
        output_.Append(lua_toboolean(lua_, -1) ? "true" : "false");
        break;
      case LUA_TTABLE:
        Table(depth + 1);
        break;
      case LUA_TNIL:
      case LUA_TLIGHTUSERDATA:
        if (lua_touserdata(lua_, -1) != nullptr) Refuse(-1, "type not supported");
        output_.Append("null");
        break;
      default:
        Refuse(-1, "type not supported");
    }
    lua_pop(lua_, 1);
  }

 private:
  [[noreturn]] void Refuse(int index, const char* reason) {
    RaiseCodecError(lua_, "Cannot serialise %s: %s", luaL_typename(lua_, index), reason);
  }

  void String(std::string_view text) {
    pacer_.Step(text.size());
    output_.Append('"');
    for (size_t plain = PlainSize(text); plain < text.size(); plain = PlainSize(text)) {
      output_.Append(text.substr(0, plain));
      const auto byte = static_cast<uint8_t>(text[plain]);
      constexpr char kHex[] = "0123456789abcdef";
      const char escape[] = {'\\', kEscapes[byte], '0', '0', kHex[byte >> 4], kHex[byte & 15]};
      output_.Append({escape, kEscapes[byte] == 'u' ? sizeof(escape) : 2});
      text.remove_prefix(plain + 1);
    }
    output_.Append(text);
    output_.Append('"');
  }

  void Number(double number) {
    if (!std::isfinite(number)) return InvalidNumber(number);
    output_.EndAt(WriteRounded(output_.Reserve(kMaxNumberSize), number, settings_.precision));
  }

  void InvalidNumber(double number) {
    if (settings_.encode_invalid_numbers == JsonSettings::kOff) {
      RaiseCodecError(lua_, "Cannot serialise number: must not be NaN or Inf");
    }
    if (settings_.encode_invalid_numbers == JsonSettings::kNull) return output_.Append("null");
    output_.Append(std::isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
  }

  void Table(int depth) {
    if (depth > std::min(settings_.encode_max_depth, kMaxCodecDepth) || !lua_checkstack(lua_, 4)) {
      RaiseCodecError(lua_, "Cannot serialise, excessive nesting (%d)", depth);
    }
    if (const std::optional<int> size = ArraySize()) return Array(*size, depth);
    Object(depth);
  }

  bool IsMarkedAsArray() {
    if (!luaL_getmetafield(lua_, -1, kJsonArrayMark)) return false;
    const bool marked = lua_toboolean(lua_, -1);
    lua_pop(lua_, 1);
    return marked;
  }

  // Nothing if the table on top of the stack is to be an object.
  std::optional<int> ArraySize() {
    if (IsMarkedAsArray()) return static_cast<int>(lua_objlen(lua_, -1));
    int size = 0;
    int64_t elements = 0;
    for (lua_pushnil(lua_); lua_next(lua_, -2); lua_pop(lua_, 1)) {
      pacer_.Step();
      const double key = lua_type(lua_, -2) == LUA_TNUMBER ? lua_tonumber(lua_, -2) : 0;
      if (key < 1 || key > INT_MAX || key != static_cast<int>(key)) {
        lua_pop(lua_, 2);
        return std::nullopt;
      }
      size = std::max(size, static_cast<int>(key));
      ++elements;
    }
    const bool too_sparse = settings_.sparse_ratio > 0 && size > settings_.sparse_safe_size &&
                            size > elements * settings_.sparse_ratio;
    if (too_sparse && !settings_.sparse_as_object) Refuse(-1, "excessively sparse array");
    if (too_sparse || size == 0) return std::nullopt;
    return size;
  }

  void Array(int size, int depth) {
    output_.Append('[');
    for (int i = 0; i < size; ++i) {
      if (i > 0) output_.Append(',');
      lua_rawgeti(lua_, -1, i + 1);
      Value(depth);
    }
    output_.Append(']');
  }

  void Object(int depth) {
    output_.Append('{');
    const size_t opened = sorter_.Open();
    for (lua_pushnil(lua_); lua_next(lua_, -2);) {
      const size_t start = output_.size();
      Key();
      Value(depth);
      output_.Append(',');
      sorter_.Add(start);
    }
    sorter_.Close(opened);
    if (text().ends_with(',')) output_.EndAt(&text().back());
    output_.Append('}');
  }

  void Key() {
    const int type = lua_type(lua_, -2);
    if (type == LUA_TSTRING) {
      String(CheckText(lua_, -2));
    } else if (type == LUA_TNUMBER) {
      output_.Append('"');
      Number(lua_tonumber(lua_, -2));
      output_.Append('"');
    } else {
      Refuse(-2, "table key must be a number or string");
    }
    output_.Append(':');
  }

  lua_State* const lua_;
  const JsonSettings settings_;
  LuaBytes output_;
  MemberSorter sorter_;
  Pacer pacer_;
};

}  // namespace

void EncodeJson(lua_State* lua, const JsonSettings& settings) {
  const int value = lua_gettop(lua);
  Encoder encoder(lua, settings);
  lua_pushvalue(lua, value);
  encoder.Value(0);
  PushText(lua, encoder.text());
}

}  // namespace keybell
