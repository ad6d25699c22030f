#pragma once

#include <string_view>

#include "resp/output_queue.h"
#include "resp/reply.h"
#include "script/stack.h"

namespace keybell {

// Pushes a command's reply, which the server itself has encoded, as a Lua value.
void PushReply(lua_State* lua, std::string_view reply);

// Ends the run if the queue has outgrown its limit.
void CheckNotOverflowed(lua_State* lua, const OutputQueue& output);

// Pops a script's result, and writes it as a reply in the caller's protocol. Booleans follow the
// protocol that the script chose. Raises an error if the result is too deep or too large.
void WriteResult(lua_State* lua, OutputQueue& output, Protocol caller, Protocol script);

}  // namespace keybell
