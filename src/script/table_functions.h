#pragma once

#include "script/stack.h"

namespace keybell {

// In the globals on top, replaces `unpack` and those of `table`'s functions that could not be
// stopped or that must know stand-ins. Its field `table` must be the real library.
void GuardTableFunctions(lua_State* lua);

}  // namespace keybell
