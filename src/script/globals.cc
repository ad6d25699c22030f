#include "script/globals.h"

#include <cmath>
#include <ctime>
#include <functional>
#include <initializer_list>

#include "script/codecs/codecs.h"
#include "script/guarded_functions.h"
#include "script/sealing.h"
#include "script/table_functions.h"

namespace keybell {
namespace {

// Pushes a table with only these fields of a standard library.
void PushAllowed(lua_State* lua, lua_CFunction open, const char* library,
                 std::initializer_list<const char*> names) {
  lua_pushcfunction(lua, open);
  lua_call(lua, 0, 0);
  lua_newtable(lua);
  lua_getglobal(lua, library);
  for (const char* name : names) {
    lua_getfield(lua, -1, name);
    lua_setfield(lua, -3, name);
  }
  lua_pop(lua, 1);
}

void Alias(lua_State* lua, const char* name, const char* original) {
  lua_getfield(lua, -1, original);
  lua_setfield(lua, -2, name);
}

int ProcessorSeconds(lua_State* lua) {
  lua_pushnumber(lua, static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  return 1;
}

// LuaJIT's names no place.
int Assert(lua_State* lua) {
  if (lua_toboolean(lua, 1) != 0) return lua_gettop(lua);
  luaL_checkany(lua, 1);
  return luaL_error(lua, "%s", luaL_optstring(lua, 2, "assertion failed!"));
}

// LuaJIT's takes a second argument as the base.
int Logarithm(lua_State* lua) {
  lua_pushnumber(lua, std::log(luaL_checknumber(lua, 1)));
  return 1;
}

// LuaJIT's prefer a NaN that comes later, so they would not clamp 0/0.
template <typename Beats>
int Extreme(lua_State* lua) {
  double best = luaL_checknumber(lua, 1);
  for (int i = 2, count = lua_gettop(lua); i <= count; ++i) {
    if (const double next = luaL_checknumber(lua, i); Beats()(next, best)) best = next;
  }
  lua_pushnumber(lua, best);
  return 1;
}

// Moves the library on top into the table below it.
void AddSealed(lua_State* lua, const char* name) {
  Seal(lua);
  lua_setfield(lua, -2, name);
}

void AddBase(lua_State* lua) {
  PushAllowed(lua, luaopen_base, "_G",
              {"_VERSION", "error", "gcinfo", "getmetatable", "ipairs", "next", "rawequal",
               "rawset", "select", "tonumber", "tostring", "type", "unpack"});
  PushAllowed(lua, luaopen_table, "table",
              {"concat", "foreach", "foreachi", "getn", "insert", "maxn", "remove", "sort"});
  lua_setfield(lua, -2, "table");
  GuardBaseFunctions(lua);
  GuardRawAccess(lua);
  GuardTableFunctions(lua);
  SetFunction(lua, "assert", Assert);
  lua_getfield(lua, -1, "table");
  AddSealed(lua, "table");
}

void AddStrings(lua_State* lua) {
  PushAllowed(lua, luaopen_string, "string", {"char", "len", "lower", "rep", "reverse", "upper"});
  GuardStringFunctions(lua);
  Alias(lua, "gfind", "gmatch");
  const int library = lua_gettop(lua);

  // Methods come from the real library, and getmetatable('') shows only stand-ins.
  lua_pushliteral(lua, "");
  lua_pushvalue(lua, library);
  WrapAs(lua, "__index");
  lua_pushvalue(lua, library);
  Seal(lua);
  lua_replace(lua, library);
  lua_pushvalue(lua, library);
  WrapAs(lua, "__index");
  AddSealed(lua, "__metatable");
  lua_setmetatable(lua, -2);
  lua_pop(lua, 1);
  lua_setfield(lua, -2, "string");
}

void AddCodecs(lua_State* lua) {
  OpenCodecs(lua);
  lua_getglobal(lua, "bit");
  Seal(lua);
  lua_setfield(lua, -3, "bit");
  for (const char* name : {"cjson", "cmsgpack", "struct"}) {
    lua_getfield(lua, -1, name);
    Seal(lua);
    lua_setfield(lua, -3, name);
  }
  lua_pop(lua, 1);
}

}  // namespace

void OpenGlobals(lua_State* lua, ScriptRandom& random) {
  AddBase(lua);
  AddStrings(lua);
  AddCodecs(lua);
  PushAllowed(lua, luaopen_math, "math",
              {"abs", "acos",  "asin", "atan",  "atan2", "ceil",  "cos",   "cosh", "deg",
               "exp", "floor", "fmod", "frexp", "huge",  "ldexp", "log10", "modf", "pi",
               "pow", "rad",   "sin",  "sinh",  "sqrt",  "tan",   "tanh"});
  SetFunction(lua, "log", Logarithm);
  SetFunction(lua, "max", Extreme<std::greater<>>);
  SetFunction(lua, "min", Extreme<std::less<>>);
  Alias(lua, "mod", "fmod");
  random.AddTo(lua);
  AddSealed(lua, "math");
  PushAllowed(lua, luaopen_base, "coroutine",
              {"create", "resume", "running", "status", "wrap", "yield"});
  GuardCoroutineFunctions(lua);
  AddSealed(lua, "coroutine");
  lua_pushcfunction(lua, ProcessorSeconds);
  WrapAs(lua, "clock");
  AddSealed(lua, "os");

  lua_pushvalue(lua, -1);
  Seal(lua);
  lua_pushvalue(lua, -1);
  lua_replace(lua, LUA_GLOBALSINDEX);
  lua_setfield(lua, -2, "_G");
}

}  // namespace keybell
