#pragma once

#include <string_view>

struct lua_State;

namespace keybell {

// What cjson's configuration functions set. A switch holds the index of its choice.
struct JsonSettings {
  enum Choice { kOff, kOn, kNull };

  int sparse_as_object = kOff;
  int sparse_ratio = 2;
  int sparse_safe_size = 10;
  int encode_max_depth = 1000;
  int decode_max_depth = 1000;
  int precision = 14;
  int keep_buffer = kOn;  // has no effect
  int encode_invalid_numbers = kOff;
  int decode_invalid_numbers = kOn;
  int mark_arrays = kOff;
};

// The field of a metatable that makes its table an array, even when empty.
inline constexpr char kJsonArrayMark[] = "__is_cjson_array";

// Pushes a userdata with the default JsonSettings.
void PushJsonSettings(lua_State* lua);
// Pushes a `cjson` table that works with the settings on top of the stack.
void PushJson(lua_State* lua);

// Pushes the JSON text of the value on top of the stack, or raises an error.
void EncodeJson(lua_State* lua, const JsonSettings& settings);
// Pushes the value of `text`, which a zero byte must follow, or raises an error.
void DecodeJson(lua_State* lua, const JsonSettings& settings, std::string_view text);

}  // namespace keybell
