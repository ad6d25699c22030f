#pragma once

struct lua_State;

namespace keybell {

// Pushes the `struct` table.
void PushBinaryStruct(lua_State* lua);

}  // namespace keybell
