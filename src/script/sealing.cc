#include "script/sealing.h"

#include <string_view>

namespace keybell {
namespace {

constexpr const char* kReadOnly = "Attempt to modify a readonly table";

int RefuseWrite(lua_State* lua) { return luaL_error(lua, kReadOnly); }

int RefuseRead(lua_State* lua) {
  if (lua_isstring(lua, 2) == 0) {
    return luaL_error(lua, "Second argument to luaProtectedTableError must be a string or number");
  }
  // Valkey's name for `redis`. Being found only here, it leaves the list of globals as Redis's.
  if (std::string_view(lua_tostring(lua, 2)) == "server") {
    lua_pushliteral(lua, "redis");
    lua_rawget(lua, 1);
    if (!lua_isnil(lua, -1)) return 1;
  }
  return luaL_error(lua, "Script attempted to access nonexistent global variable '%s'",
                    lua_tostring(lua, 2));
}

// Scripts cannot get hold of RefuseWrite, so it marks a stand-in.
bool IsSealed(lua_State* lua, int index) {
  if (luaL_getmetafield(lua, index, "__newindex") == 0) return false;
  const bool sealed = lua_tocfunction(lua, -1) == RefuseWrite;
  lua_pop(lua, 1);
  return sealed;
}

int RawGet(lua_State* lua) {
  Unseal(lua);
  luaL_checkany(lua, 2);
  lua_settop(lua, 2);
  lua_rawget(lua, 1);
  return 1;
}

int Next(lua_State* lua) {
  Unseal(lua);
  lua_settop(lua, 2);
  if (lua_next(lua, 1) != 0) return 2;
  lua_pushnil(lua);
  return 1;
}

// Loops are far quicker with LuaJIT's own `next`, which is the upvalue.
int Pairs(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  if (IsSealed(lua, 1)) {
    lua_pushcfunction(lua, Next);
  } else {
    lua_pushvalue(lua, lua_upvalueindex(1));
  }
  lua_pushvalue(lua, 1);
  lua_pushnil(lua);
  return 3;
}

int SetMetatable(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  luaL_argcheck(lua, lua_isnil(lua, 2) || lua_istable(lua, 2), 2, "nil or table expected");
  CheckWritableTable(lua);
  if (luaL_getmetafield(lua, 1, "__metatable") != 0) {
    return luaL_error(lua, "cannot change a protected metatable");
  }
  lua_settop(lua, 2);
  lua_setmetatable(lua, 1);
  return 1;
}

int WriteUnlessSealed(lua_State* lua) {
  CheckWritableTable(lua);
  return RunWrapped(lua);
}

}  // namespace

void CheckWritableTable(lua_State* lua) {
  if (!IsSealed(lua, 1)) return;
  lua_pushstring(lua, kReadOnly);
  lua_error(lua);
}

void Unseal(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  if (!IsSealed(lua, 1)) return;
  luaL_getmetafield(lua, 1, "__index");
  lua_replace(lua, 1);
}

void Seal(lua_State* lua) {
  lua_newtable(lua);
  lua_createtable(lua, 0, 3);
  lua_pushvalue(lua, -3);
  lua_setfield(lua, -2, "__index");
  SetFunction(lua, "__newindex", RefuseWrite);
  lua_pushvalue(lua, -2);
  lua_setfield(lua, -2, "__metatable");
  lua_setmetatable(lua, -2);
  lua_replace(lua, -2);
}

void Retarget(lua_State* lua) {
  lua_getmetatable(lua, -2);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, "__index");
  lua_pop(lua, 1);
}

void ForbidMissingFields(lua_State* lua) {
  lua_createtable(lua, 0, 2);
  SetFunction(lua, "__index", RefuseRead);
  SetFunction(lua, "__newindex", RefuseWrite);
  lua_setmetatable(lua, -2);
}

void GuardRawAccess(lua_State* lua) {
  lua_getfield(lua, -1, "next");
  lua_pushcclosure(lua, Pairs, 1);
  lua_setfield(lua, -2, "pairs");
  SetFunction(lua, "next", Next);
  SetFunction(lua, "rawget", RawGet);
  SetFunction(lua, "setmetatable", SetMetatable);
  WrapFunction(lua, "rawset", WriteUnlessSealed);
}

}  // namespace keybell
