#pragma once

#include "script/stack.h"

// The standard functions with which a script could escape being stopped, load bytecode or affect
// later scripts. Each of these sets its versions of them in the library on top.
namespace keybell {

void GuardBaseFunctions(lua_State* lua);
void GuardCoroutineFunctions(lua_State* lua);
void GuardStringFunctions(lua_State* lua);

}  // namespace keybell
