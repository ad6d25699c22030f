#include "script/script_arguments.h"

namespace keybell {

void PushWords(lua_State* lua, Args words) {
  lua_createtable(lua, static_cast<int>(words.size()), 0);
  int index = 0;
  for (const std::string_view word : words) {
    PushText(lua, word);
    lua_rawseti(lua, -2, ++index);
  }
}

Result<ScriptArguments> ScriptArguments::Parse(const Call& call, std::string_view bad_count) {
  KB_TRY(const int64_t count, ToInteger(call.args[2], bad_count));
  const Args rest = call.args_from(3);
  if (count > std::ssize(rest)) {
    return Error("ERR Number of keys can't be greater than number of args");
  }
  if (count < 0) return Error("ERR Number of keys can't be negative");
  return ScriptArguments{rest.first(count), rest.subspan(count)};
}

}  // namespace keybell
