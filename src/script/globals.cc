#include "script/globals.h"

#include <algorithm>
#include <ctime>
#include <initializer_list>
#include <span>
#include <string>

#include "script/codecs/codecs.h"
#include "script/dialect.h"
#include "script/patterns.h"
#include "script/sandbox.h"
#include "script/sealing.h"

namespace keybell {
namespace {

// Pushes a table with only these fields of a standard library.
void PushAllowed(lua_State* lua, lua_CFunction open, std::initializer_list<const char*> names) {
  lua_pushcfunction(lua, open);
  lua_call(lua, 0, 0);
  lua_newtable(lua);
  lua_getglobal(lua, *names.begin());
  for (const char* name : std::span(names).subspan(1)) {
    lua_getfield(lua, -1, name);
    lua_setfield(lua, -3, name);
  }
  lua_pop(lua, 1);
}

void Alias(lua_State* lua, const char* name, const char* original) {
  lua_getfield(lua, -1, original);
  lua_setfield(lua, -2, name);
}

// The results of a protected call, whose function and arguments lie above the first slot.
int CallProtected(lua_State* lua, int handler) {
  Sandbox& sandbox = Sandbox::Of(lua);
  sandbox.CheckMayGoOn(lua);
  const bool succeeded = lua_pcall(lua, lua_gettop(lua) - 2, LUA_MULTRET, handler) == 0;
  sandbox.CheckMayGoOn(lua);
  lua_pushboolean(lua, succeeded ? 1 : 0);
  lua_replace(lua, 1);
  return lua_gettop(lua);
}

// As in Redis, a command's error is caught as its text.
int Pcall(lua_State* lua) {
  luaL_checkany(lua, 1);
  lua_pushnil(lua);
  lua_insert(lua, 1);
  const int results = CallProtected(lua, 0);
  if (lua_toboolean(lua, 1) != 0 || !lua_istable(lua, 2)) return results;
  PushRawField(lua, 2, "err");
  if (lua_isstring(lua, -1) != 0) lua_replace(lua, 2);
  lua_settop(lua, 2);
  return 2;
}

// No hook is called while the hook's own error is handled, so a script's handler could not be
// stopped then.
int HandleUnlessAborted(lua_State* lua) {
  if (Sandbox::Of(lua).aborted()) return 1;
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, 1, 1);
  return 1;
}

int Xpcall(lua_State* lua) {
  luaL_checkany(lua, 2);
  lua_settop(lua, 2);
  lua_pushcclosure(lua, HandleUnlessAborted, 1);
  lua_insert(lua, 1);
  return CallProtected(lua, 1);
}

int Compiled(lua_State* lua, std::string_view source, const char* chunk_name) {
  Sandbox::Of(lua).Poll(lua);
  if (Compile(lua, source, chunk_name)) return 1;
  lua_pushnil(lua);
  lua_insert(lua, -2);
  return 2;
}

int LoadString(lua_State* lua) {
  const std::string_view source = CheckText(lua, 1);
  return Compiled(lua, source, luaL_optstring(lua, 2, source.data()));
}

int Load(lua_State* lua) {
  Sandbox& sandbox = Sandbox::Of(lua);
  luaL_checktype(lua, 1, LUA_TFUNCTION);
  const char* chunk_name = luaL_optstring(lua, 2, "=(load)");
  std::string source;
  while (true) {
    sandbox.Poll(lua);
    lua_pushvalue(lua, 1);
    lua_call(lua, 0, 1);
    if (!lua_isnil(lua, -1) && lua_isstring(lua, -1) == 0) {
      return luaL_error(lua, "reader function must return a string");
    }
    const std::string_view piece = TextAt(lua, -1);
    if (piece.empty()) return Compiled(lua, source, chunk_name);
    sandbox.CheckSize(lua, source.size() + piece.size());
    source += piece;
    lua_pop(lua, 1);
  }
}

// The collector's settings would outlast the script, so they are only accepted.
int CollectGarbage(lua_State* lua) {
  static constexpr const char* kOptions[] = {"collect", "step",     "count",      "stop",
                                             "restart", "setpause", "setstepmul", nullptr};
  Sandbox& sandbox = Sandbox::Of(lua);
  const std::string_view option = kOptions[luaL_checkoption(lua, 1, "collect", kOptions)];
  sandbox.Poll(lua);
  if (option == "step") {
    lua_pushboolean(lua, lua_gc(lua, LUA_GCSTEP, luaL_optint(lua, 2, 0)));
    return 1;
  }
  if (option == "collect") lua_gc(lua, LUA_GCCOLLECT, 0);
  lua_pushnumber(lua, option == "count" ? static_cast<double>(sandbox.memory()) / 1024 : 0);
  return 1;
}

int Repeat(lua_State* lua) {
  const std::string_view text = CheckText(lua, 1);
  const auto count = static_cast<size_t>(text.empty() ? 0 : std::max(0, luaL_checkint(lua, 2)));
  Sandbox::Of(lua).CheckSize(lua, text.size() * count);
  lua_settop(lua, 1);
  lua_pushinteger(lua, static_cast<lua_Integer>(count));
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, 2, 1);
  return 1;
}

int ProcessorSeconds(lua_State* lua) {
  lua_pushnumber(lua, static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  return 1;
}

// Moves the library on top into the table below it.
void AddSealed(lua_State* lua, const char* name) {
  Seal(lua);
  lua_setfield(lua, -2, name);
}

void AddBase(lua_State* lua) {
  PushAllowed(lua, luaopen_base,
              {"_G", "_VERSION", "assert", "error", "gcinfo", "getmetatable", "ipairs", "next",
               "rawequal", "rawset", "select", "tonumber", "tostring", "type", "unpack"});
  SetFunction(lua, "pcall", Pcall);
  SetFunction(lua, "xpcall", Xpcall);
  SetFunction(lua, "load", Load);
  SetFunction(lua, "loadstring", LoadString);
  SetFunction(lua, "collectgarbage", CollectGarbage);
  PushAllowed(
      lua, luaopen_table,
      {"table", "concat", "foreach", "foreachi", "getn", "insert", "maxn", "remove", "sort"});
  lua_setfield(lua, -2, "table");
  GuardRawAccess(lua);
  lua_getfield(lua, -1, "table");
  AddSealed(lua, "table");
}

void AddStrings(lua_State* lua) {
  PushAllowed(
      lua, luaopen_string,
      {"string", "byte", "char", "format", "len", "lower", "rep", "reverse", "sub", "upper"});
  AddPatternFunctions(lua);
  Alias(lua, "gfind", "gmatch");
  lua_getfield(lua, -1, "rep");
  lua_pushcclosure(lua, Repeat, 1);
  lua_setfield(lua, -2, "rep");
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
  PushAllowed(lua, luaopen_math,
              {"math", "abs",   "acos", "asin",  "atan", "atan2", "ceil", "cos",   "cosh", "deg",
               "exp",  "floor", "fmod", "frexp", "huge", "ldexp", "log",  "log10", "max",  "min",
               "modf", "pi",    "pow",  "rad",   "sin",  "sinh",  "sqrt", "tan",   "tanh"});
  Alias(lua, "mod", "fmod");
  random.AddTo(lua);
  AddSealed(lua, "math");
  PushAllowed(lua, luaopen_base,
              {"coroutine", "create", "resume", "running", "status", "wrap", "yield"});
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
