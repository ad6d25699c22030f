#include "script/codecs/json.h"

#include <climits>
#include <lua.hpp>
#include <new>

#include "script/codecs/lua_bytes.h"
#include "script/stack.h"

namespace keybell {
namespace {

JsonSettings& SettingsOf(lua_State* lua) {
  return *static_cast<JsonSettings*>(lua_touserdata(lua, lua_upvalueindex(1)));
}

// A configuration function sets what is not nil among its `count` arguments, and returns the
// values of all.
void TakeArguments(lua_State* lua, int count) {
  luaL_argcheck(lua, lua_gettop(lua) <= count, count + 1, "found too many arguments");
  lua_settop(lua, count);
}

void ConfigureInteger(lua_State* lua, int argument, int& setting, int least, int most) {
  if (!lua_isnil(lua, argument)) {
    const lua_Integer value = luaL_checkinteger(lua, argument);
    // Redis blames the first argument, whichever it was.
    luaL_argcheck(lua, value >= least && value <= most, 1,
                  lua_pushfstring(lua, "expected integer between %d and %d", least, most));
    setting = static_cast<int>(value);
  }
  lua_pushinteger(lua, setting);
}

constexpr const char* kOffOn[] = {"off", "on", nullptr};
constexpr const char* kOffOnNull[] = {"off", "on", "null", nullptr};

void ConfigureChoice(lua_State* lua, int& setting, const char* const* choices) {
  if (lua_isboolean(lua, 1)) {
    setting = lua_toboolean(lua, 1);
  } else if (!lua_isnil(lua, 1)) {
    setting = luaL_checkoption(lua, 1, nullptr, choices);
  }
  if (setting == JsonSettings::kNull) {
    lua_pushstring(lua, choices[setting]);
  } else {
    lua_pushboolean(lua, setting);
  }
}

template <int JsonSettings::* kSetting, int kMost = INT_MAX>
int Limit(lua_State* lua) {
  TakeArguments(lua, 1);
  ConfigureInteger(lua, 1, SettingsOf(lua).*kSetting, 1, kMost);
  return 1;
}

template <int JsonSettings::* kSetting, const char* const* kChoices = kOffOn>
int Switch(lua_State* lua) {
  TakeArguments(lua, 1);
  ConfigureChoice(lua, SettingsOf(lua).*kSetting, kChoices);
  return 1;
}

// cjson.encode_sparse_array([convert [, ratio [, safe]]])
int EncodeSparseArray(lua_State* lua) {
  TakeArguments(lua, 3);
  JsonSettings& settings = SettingsOf(lua);
  ConfigureChoice(lua, settings.sparse_as_object, kOffOn);
  ConfigureInteger(lua, 2, settings.sparse_ratio, 0, INT_MAX);
  ConfigureInteger(lua, 3, settings.sparse_safe_size, 0, INT_MAX);
  return 3;
}

int Encode(lua_State* lua) {
  luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
  EncodeJson(lua, SettingsOf(lua));
  return 1;
}

int Decode(lua_State* lua) {
  luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
  DecodeJson(lua, SettingsOf(lua), CheckText(lua, 1));
  return 1;
}

int New(lua_State* lua) {
  PushJsonSettings(lua);
  PushJson(lua);
  return 1;
}

constexpr luaL_Reg kFunctions[] = {
    {"encode", Encode},
    {"decode", Decode},
    {"new", New},
    {"encode_sparse_array", EncodeSparseArray},
    {"encode_max_depth", Limit<&JsonSettings::encode_max_depth>},
    {"decode_max_depth", Limit<&JsonSettings::decode_max_depth>},
    {"encode_number_precision", Limit<&JsonSettings::precision, 14>},
    {"encode_keep_buffer", Switch<&JsonSettings::keep_buffer>},
    {"encode_invalid_numbers", Switch<&JsonSettings::encode_invalid_numbers, kOffOnNull>},
    {"decode_invalid_numbers", Switch<&JsonSettings::decode_invalid_numbers>},
    {"decode_array_with_array_mt", Switch<&JsonSettings::mark_arrays>},
    {nullptr, nullptr},
};

}  // namespace

void PushJsonSettings(lua_State* lua) {
  new (lua_newuserdata(lua, sizeof(JsonSettings))) JsonSettings;
}

void PushJson(lua_State* lua) {
  lua_newtable(lua);
  lua_pushvalue(lua, -2);
  luaL_setfuncs(lua, kFunctions, 1);
  lua_pushlightuserdata(lua, nullptr);
  lua_setfield(lua, -2, "null");
  lua_pushliteral(lua, "cjson");
  lua_setfield(lua, -2, "_NAME");
  lua_pushliteral(lua, "2.1.0");
  lua_setfield(lua, -2, "_VERSION");
}

}  // namespace keybell
