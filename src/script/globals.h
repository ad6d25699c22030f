#pragma once

#include "script/script_random.h"
#include "script/stack.h"

namespace keybell {

// Pushes a table with all the globals that scripts may use, but for `redis`, `KEYS` and `ARGV`. Its
// stand-in becomes the interpreter's globals. Call it once, and end with ForbidMissingFields.
void OpenGlobals(lua_State* lua, ScriptRandom& random);

}  // namespace keybell
