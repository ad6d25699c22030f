#pragma once

#include "script/stack.h"

// LuaJIT has no read-only tables, so scripts get empty stand-ins that read through to the real
// ones.
namespace keybell {

// Replaces the table on top with its stand-in.
void Seal(lua_State* lua);
// Makes the stand-in below the top read through to the table on top, which is popped.
void Retarget(lua_State* lua);
// Makes it an error to read a missing field of the table on top, which scripts must not reach.
void ForbidMissingFields(lua_State* lua);

// Raises an error if the first argument is a stand-in.
void CheckWritableTable(lua_State* lua);
// Replaces a first argument that is a stand-in with its table, which scripts must not get.
void Unseal(lua_State* lua);

// In the globals on top, replaces the functions that bypass metatables with ones that know
// stand-ins.
void GuardRawAccess(lua_State* lua);

}  // namespace keybell
