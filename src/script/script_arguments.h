#pragma once

#include <string_view>

#include "engine/call.h"
#include "script/stack.h"

namespace keybell {

// Pushes a list of strings.
void PushWords(lua_State* lua, Args words);

// What follows a script's name in its command: a count, that many keys, and other arguments.
struct ScriptArguments {
  static Result<ScriptArguments> Parse(const Call& call, std::string_view bad_count);

  Args keys;
  Args others;
};

}  // namespace keybell
