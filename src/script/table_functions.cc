#include "script/table_functions.h"

#include <climits>
#include <cstddef>
#include <cstdint>

#include "script/sandbox.h"
#include "script/sealing.h"

namespace keybell {
namespace {

constexpr size_t kStepsPerElement = 10;

int Insert(lua_State* lua) {
  constexpr int64_t kMostMovedAtOnce = 1 << 20;
  CheckWritableTable(lua);
  if (lua_gettop(lua) != 3 || !lua_istable(lua, 1)) return RunWrapped(lua);
  Sandbox& sandbox = Sandbox::Of(lua);
  const lua_Integer given = luaL_checkinteger(lua, 2);
  const auto position = static_cast<int>(given);  // as in 5.1
  const auto size = static_cast<int64_t>(lua_objlen(lua, 1));
  if (size - position < kMostMovedAtOnce) {
    if (size > position) sandbox.Spend(lua, size - position);
    if (position != given) {
      lua_pushinteger(lua, position);
      lua_replace(lua, 2);
    }
    return RunWrapped(lua);
  }
  for (int64_t from = size; from >= position; --from) {
    sandbox.Spend(lua, kStepsPerElement);
    lua_rawgeti(lua, 1, static_cast<int>(from));
    lua_rawseti(lua, 1, static_cast<int>(from + 1));
  }
  lua_rawseti(lua, 1, position);
  return 0;
}

size_t StepsToCompare(lua_State* lua, int index) {
  return kStepsPerElement + (lua_type(lua, index) == LUA_TSTRING ? lua_objlen(lua, index) / 8 : 0);
}

// The upvalue is the script's order, or nil.
int CompareAndPoll(lua_State* lua) {
  Sandbox& sandbox = Sandbox::Of(lua);
  sandbox.Spend(lua, StepsToCompare(lua, 1));
  if (lua_isnil(lua, lua_upvalueindex(1))) {
    lua_pushboolean(lua, lua_lessthan(lua, 1, 2));
    return 1;
  }
  sandbox.CheckMayGoOn(lua);
  return CallUpvalue(lua);
}

// Whether even the worst order of the elements is sorted in a moment.
bool IsQuickToSort(lua_State* lua) {
  constexpr size_t kMostSteps = 200000;
  size_t steps = 0;
  for (auto i = static_cast<int>(lua_objlen(lua, 1)); i > 0 && steps <= kMostSteps; --i) {
    lua_rawgeti(lua, 1, i);
    steps += StepsToCompare(lua, -1);
    lua_pop(lua, 1);
  }
  Sandbox::Of(lua).Spend(lua, steps);
  return steps <= kMostSteps;
}

// Only an order that is written in Lua has instructions for the hook.
int Sort(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  lua_settop(lua, 2);
  if (lua_isnil(lua, 2) ? !IsQuickToSort(lua) : lua_iscfunction(lua, 2) != 0) {
    lua_pushcclosure(lua, CompareAndPoll, 1);
  }
  return RunWrapped(lua);
}

int ForEach(lua_State* lua) {
  Unseal(lua);
  luaL_checktype(lua, 2, LUA_TFUNCTION);
  Sandbox::Of(lua).CheckMayGoOn(lua);
  return CallUpvalue(lua, LUA_MULTRET);
}

// Whether the table that is the first argument has anything after this element, or at all for 0.
bool GoesOnAfter(lua_State* lua, int64_t index) {
  index == 0 ? lua_pushnil(lua) : lua_pushinteger(lua, index);
  if (lua_next(lua, 1) == 0) return false;
  lua_pop(lua, 2);
  return true;
}

// Lua may end a list at any nil. Where 5.1 takes {1, nil, 3} whole, LuaJIT takes one element, and a
// command would silently get fewer arguments.
int Unpack(lua_State* lua) {
  constexpr int kLongestHole = 8;
  if (!lua_istable(lua, 1) || !lua_isnoneornil(lua, 3)) return RunWrapped(lua);
  auto last = static_cast<int64_t>(lua_objlen(lua, 1));
  if (!GoesOnAfter(lua, last)) return RunWrapped(lua);
  lua_settop(lua, 2);
  for (int64_t i = last + 2; i <= last + kLongestHole + 1 && i <= INT_MAX; ++i) {
    lua_rawgeti(lua, 1, static_cast<int>(i));
    if (!lua_isnil(lua, 3)) last = i;
    lua_settop(lua, 2);
  }
  lua_pushinteger(lua, last);
  return RunWrapped(lua);
}

}  // namespace

void GuardTableFunctions(lua_State* lua) {
  WrapFunction(lua, "unpack", Unpack);
  lua_getfield(lua, -1, "table");
  WrapFunction(lua, "insert", Insert);
  WrapFunction(lua, "sort", Sort);
  WrapFunction(lua, "foreach", ForEach);
  lua_pop(lua, 1);
}

}  // namespace keybell
