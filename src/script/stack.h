#pragma once

#include <cstddef>
#include <lua.hpp>
#include <string_view>

// Shorthands for Lua's stack. LuaJIT raises errors by unwinding, so destructors run on the way.
namespace keybell {

inline void PushText(lua_State* lua, std::string_view text) {
  lua_pushlstring(lua, text.empty() ? "" : text.data(), text.size());
}

// Turns a number into a string in its place, and gives null data for any other type.
inline std::string_view TextAt(lua_State* lua, int index) {
  size_t size = 0;
  const char* text = lua_tolstring(lua, index, &size);
  return {text, size};
}

inline std::string_view CheckText(lua_State* lua, int index) {
  size_t size = 0;
  const char* text = luaL_checklstring(lua, index, &size);
  return {text, size};
}

// Pushes a field without asking a metatable, and returns its type. `table` must be positive.
inline int PushRawField(lua_State* lua, int table, std::string_view name) {
  PushText(lua, name);
  lua_rawget(lua, table);
  return lua_type(lua, -1);
}

// Replaces the value on top with a table whose only field it is.
inline void WrapAs(lua_State* lua, const char* field) {
  lua_createtable(lua, 0, 1);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, field);
}

// Pushes {err = message}. The message starts with its code.
inline void PushErrorTable(lua_State* lua, std::string_view message) {
  PushText(lua, message);
  WrapAs(lua, "err");
}

inline int RaiseErrorTable(lua_State* lua, std::string_view message) {
  PushErrorTable(lua, message);
  return lua_error(lua);
}

// These set fields of the table on top.
inline void SetFunction(lua_State* lua, const char* name, lua_CFunction function) {
  lua_pushcfunction(lua, function);
  lua_setfield(lua, -2, name);
}
inline void SetNumber(lua_State* lua, const char* name, double number) {
  lua_pushnumber(lua, number);
  lua_setfield(lua, -2, name);
}
// The wrapper has the function that it replaces as its upvalue.
inline void WrapFunction(lua_State* lua, const char* name, lua_CFunction wrapper) {
  lua_getfield(lua, -1, name);
  lua_pushcclosure(lua, wrapper, 1);
  lua_setfield(lua, -2, name);
}
// Calls the upvalue with all that is on the stack.
inline int CallUpvalue(lua_State* lua, int results = 1) {
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, lua_gettop(lua) - 1, results);
  return lua_gettop(lua);
}
// Runs the upvalue in this call's frame. It must be a C function without upvalues of its own.
inline int RunWrapped(lua_State* lua) { return lua_tocfunction(lua, lua_upvalueindex(1))(lua); }
// The function finds `owner` with OwnerOfCall.
inline void SetMethod(lua_State* lua, const char* name, lua_CFunction function, void* owner) {
  *static_cast<void**>(lua_newuserdata(lua, sizeof(owner))) = owner;
  lua_pushcclosure(lua, function, 1);
  lua_setfield(lua, -2, name);
}
template <typename Owner>
Owner& OwnerOfCall(lua_State* lua) {
  return *static_cast<Owner*>(*static_cast<void**>(lua_touserdata(lua, lua_upvalueindex(1))));
}

}  // namespace keybell
