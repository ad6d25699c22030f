#pragma once

struct lua_State;

namespace keybell {

// Pushes a table with the fields `cjson`, `cmsgpack` and `struct`. Also opens the global `bit`,
// and mends it where LuaJIT's differs from Redis's. All their memory comes from Lua's allocator.
void OpenCodecs(lua_State* lua);

// Undoes what a script did with cjson's configuration functions. Call it before each script, so
// that none can change what another's JSON looks like. It allocates nothing and cannot fail.
void ResetCodecs(lua_State* lua);

}  // namespace keybell
