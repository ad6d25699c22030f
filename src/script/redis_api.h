#pragma once

#include "script/runner.h"
#include "script/stack.h"

namespace keybell {

// Pushes the part of the table `redis` that a library has while it loads: logging and the version.
void PushBasicApi(lua_State* lua);
// Pushes the whole table.
void PushRedisApi(lua_State* lua, ScriptRunner& runner);

}  // namespace keybell
