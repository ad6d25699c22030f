#pragma once

#include <string_view>

#include "script/stack.h"

namespace keybell {

// Compiles Lua 5.1 source, never bytecode. Pushes the function and returns true, or pushes the
// error's text and returns false.
bool Compile(lua_State* lua, std::string_view source, const char* chunk_name);

}  // namespace keybell
