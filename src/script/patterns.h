#pragma once

#include "script/stack.h"

namespace keybell {

// Sets find, match, gmatch and gsub in the table on top. They are Lua 5.1's, but unlike LuaJIT's
// they can be stopped, for a pattern may take exponential time.
void AddPatternFunctions(lua_State* lua);

}  // namespace keybell
