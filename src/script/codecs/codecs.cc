#include "script/codecs/codecs.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <lua.hpp>

#include "script/codecs/binary_struct.h"
#include "script/codecs/json.h"
#include "script/codecs/message_pack.h"

namespace keybell {
namespace {

// Its address is the registry's key for the settings of the shared `cjson`.
char settings_key;

// The number rounded and taken modulo 2^32, which adding 2^52 + 2^51 leaves in the low bits.
int32_t CheckBits(lua_State* lua, int argument) {
  return static_cast<int32_t>(std::bit_cast<uint64_t>(luaL_checknumber(lua, argument) + 0x1.8p52));
}

// bit.tohex(number [, digits]). LuaJIT's pads to more than eight digits.
int ToHex(lua_State* lua) {
  const auto bits = static_cast<uint32_t>(CheckBits(lua, 1));
  const int64_t wanted = lua_isnone(lua, 2) ? 8 : CheckBits(lua, 2);
  const char* alphabet = wanted < 0 ? "0123456789ABCDEF" : "0123456789abcdef";
  char digits[8];
  for (int i = 0; i < 8; ++i) digits[7 - i] = alphabet[(bits >> (4 * i)) & 15];
  const int64_t size = std::min<int64_t>(std::abs(wanted), 8);
  lua_pushlstring(lua, digits + 8 - size, size);
  return 1;
}

void OpenBit(lua_State* lua) {
  lua_pushcfunction(lua, luaopen_bit);
  lua_call(lua, 0, 1);
  lua_pushcfunction(lua, ToHex);
  lua_setfield(lua, -2, "tohex");
  lua_pop(lua, 1);
}

}  // namespace

void OpenCodecs(lua_State* lua) {
  OpenBit(lua);
  lua_newtable(lua);

  lua_pushlightuserdata(lua, &settings_key);
  PushJsonSettings(lua);
  PushJson(lua);
  lua_setfield(lua, -4, "cjson");
  lua_rawset(lua, LUA_REGISTRYINDEX);

  PushMessagePack(lua);
  lua_setfield(lua, -2, "cmsgpack");
  PushBinaryStruct(lua);
  lua_setfield(lua, -2, "struct");
}

void ResetCodecs(lua_State* lua) {
  lua_pushlightuserdata(lua, &settings_key);
  lua_rawget(lua, LUA_REGISTRYINDEX);
  *static_cast<JsonSettings*>(lua_touserdata(lua, -1)) = {};
  lua_pop(lua, 1);
}

}  // namespace keybell
