#pragma once

#include "script/stack.h"

namespace keybell {

// Sets `format`, `sub` and `byte` in the library on top. LuaJIT's round ties away from zero, and
// take positions of only 32 bits.
void AddStringFunctions(lua_State* lua);

// Pushes a number's text, rounded to 14 digits as C rounds.
void PushNumberText(lua_State* lua, double number);

}  // namespace keybell
