#include "script/guarded_functions.h"

#include <algorithm>
#include <string>

#include "base/bytes.h"
#include "script/dialect.h"
#include "script/patterns.h"
#include "script/sandbox.h"
#include "script/string_functions.h"

namespace keybell {
namespace {

constexpr size_t kStepsPerCall = 50;

// The results of a protected call, whose function and arguments lie above the first slot.
int CallProtected(lua_State* lua, int handler) {
  Sandbox& sandbox = Sandbox::Of(lua);
  sandbox.CheckMayGoOn(lua);
  sandbox.Spend(lua, kStepsPerCall);
  const int outcome = lua_pcall(lua, lua_gettop(lua) - 2, LUA_MULTRET, handler);
  if (outcome == LUA_ERRMEM) sandbox.AbortForMemory(lua);
  sandbox.CheckMayGoOn(lua);
  lua_pushboolean(lua, outcome == 0 ? 1 : 0);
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
  return CallUpvalue(lua);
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
  lua_pushnumber(lua, option == "count" ? static_cast<double>(sandbox.memory()) / kKiB : 0);
  return 1;
}

int Repeat(lua_State* lua) {
  const std::string_view text = CheckText(lua, 1);
  const auto count = static_cast<size_t>(text.empty() ? 0 : std::max(0, luaL_checkint(lua, 2)));
  Sandbox::Of(lua).CheckSize(lua, text.size() * count);
  lua_settop(lua, 1);
  lua_pushinteger(lua, static_cast<lua_Integer>(count));
  return CallUpvalue(lua);
}

// LuaJIT's goes round for ever, out of the hook's reach, if it is itself the metamethod.
int ToString(lua_State* lua) {
  const int type = lua_type(lua, 1);
  if (type == LUA_TNUMBER) {
    PushNumberText(lua, lua_tonumber(lua, 1));
    return 1;
  }
  luaL_argcheck(lua, type != LUA_TNONE, 1, "value expected");
  lua_settop(lua, 1);
  if (type == LUA_TSTRING) return 1;
  Sandbox::Of(lua).CheckMayGoOn(lua);
  return luaL_callmeta(lua, 1, "__tostring") != 0 ? 1 : CallUpvalue(lua);
}

// As in 5.1. A chain of C functions would recurse without an instruction for the hook.
int MakeCoroutine(lua_State* lua) {
  luaL_argcheck(lua, lua_isfunction(lua, 1) && lua_iscfunction(lua, 1) == 0, 1,
                "Lua function expected");
  return CallUpvalue(lua);
}

}  // namespace

void GuardBaseFunctions(lua_State* lua) {
  SetFunction(lua, "pcall", Pcall);
  SetFunction(lua, "xpcall", Xpcall);
  SetFunction(lua, "load", Load);
  SetFunction(lua, "loadstring", LoadString);
  SetFunction(lua, "collectgarbage", CollectGarbage);
  WrapFunction(lua, "tostring", ToString);
}

void GuardCoroutineFunctions(lua_State* lua) {
  WrapFunction(lua, "create", MakeCoroutine);
  WrapFunction(lua, "wrap", MakeCoroutine);
}

void GuardStringFunctions(lua_State* lua) {
  WrapFunction(lua, "rep", Repeat);
  AddPatternFunctions(lua);
  AddStringFunctions(lua);
}

}  // namespace keybell
