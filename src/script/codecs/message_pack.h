#pragma once

struct lua_State;

namespace keybell {

// Pushes the `cmsgpack` table.
void PushMessagePack(lua_State* lua);

}  // namespace keybell
