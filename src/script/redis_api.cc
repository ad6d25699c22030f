#include "script/redis_api.h"

#include <algorithm>
#include <charconv>
#include <string>

#include "base/log.h"
#include "base/version.h"
#include "script/sha1.h"

namespace keybell {
namespace {

int CallOrRaise(lua_State* lua) {
  return OwnerOfCall<ScriptRunner>(lua).CallCommand(lua) ? 1 : lua_error(lua);
}

int CallOrReturnError(lua_State* lua) {
  OwnerOfCall<ScriptRunner>(lua).CallCommand(lua);
  return 1;
}

int CheckPermission(lua_State* lua) {
  const Result<bool> permitted = OwnerOfCall<ScriptRunner>(lua).IsPermitted(lua);
  if (!permitted.ok()) return RaiseErrorTable(lua, permitted.message());
  lua_pushboolean(lua, *permitted ? 1 : 0);
  return 1;
}

int SetResp(lua_State* lua) {
  if (lua_gettop(lua) != 1)
    return RaiseErrorTable(lua, "ERR redis.setresp() requires one argument.");
  const lua_Integer version = lua_tointeger(lua, 1);
  if (version != 2 && version != 3) return RaiseErrorTable(lua, "ERR RESP version must be 2 or 3.");
  OwnerOfCall<ScriptRunner>(lua).SetProtocol(static_cast<Protocol>(version));
  return 0;
}

// Every change reaches the log and replicas, whatever a script asks.
int SetRepl(lua_State* lua) {
  if (lua_gettop(lua) != 1) {
    return RaiseErrorTable(lua, "ERR redis.set_repl() requires one argument.");
  }
  if ((lua_tointeger(lua, 1) & ~3) == 0) return 0;
  return RaiseErrorTable(
      lua, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
}

template <bool kAnswer>
int Answer(lua_State* lua) {
  lua_pushboolean(lua, kAnswer ? 1 : 0);
  return 1;
}

int DoNothing(lua_State* /*lua*/) { return 0; }

int Sha1(lua_State* lua) {
  if (lua_gettop(lua) != 1) return RaiseErrorTable(lua, "ERR wrong number of arguments");
  const std::string_view text = TextAt(lua, 1);
  Sandbox::Of(lua).Spend(lua, text.size());
  PushText(lua, Sha1Hex(text));
  return 1;
}

bool HasOneString(lua_State* lua) {
  if (lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING) return true;
  PushErrorTable(lua, "ERR wrong number or type of arguments");
  return false;
}

int StatusReply(lua_State* lua) {
  if (HasOneString(lua)) WrapAs(lua, "ok");
  return 1;
}

// A single word is a message without a code.
int ErrorReply(lua_State* lua) {
  if (!HasOneString(lua)) return 1;
  std::string_view text = lua_tostring(lua, 1);
  if (text.starts_with('-')) text.remove_prefix(1);
  std::string_view code = "ERR";
  if (const size_t space = text.find(' '); space != std::string_view::npos) {
    code = text.substr(0, space);
    text.remove_prefix(space + 1);
  }
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  text.remove_prefix(std::min(text.size(), text.find_first_not_of("\r\n")));
  PushErrorTable(lua, fmt::format("{} {}", code, text));
  return 1;
}

int WriteToLog(lua_State* lua) {
  const int count = lua_gettop(lua);
  if (count < 2) return RaiseErrorTable(lua, "ERR redis.log() requires two arguments or more.");
  if (lua_isnumber(lua, 1) == 0) {
    return RaiseErrorTable(lua, "ERR First argument must be a number (log level).");
  }
  const lua_Integer level = lua_tointeger(lua, 1);
  if (level < 0 || level > static_cast<int>(LogLevel::kWarning)) {
    return RaiseErrorTable(lua, "ERR Invalid log level.");
  }
  std::string line = "Script:";
  for (int i = 2; i <= count && line.size() <= kMaxLogMessage; ++i) {
    if (lua_isstring(lua, i) != 0)
      line.append(" ").append(TextAt(lua, i).substr(0, kMaxLogMessage));
  }
  Log(static_cast<LogLevel>(level), "{}", line);
  return 0;
}

// A byte for each part.
int VersionNumber(std::string_view version) {
  int number = 0;
  for (size_t at = 0; at < version.size(); ++at) {
    int part = 0;
    at = std::from_chars(&version[at], version.data() + version.size(), part).ptr - version.data();
    number = number << 8 | part;
  }
  return number;
}

}  // namespace

void PushBasicApi(lua_State* lua) {
  lua_newtable(lua);
  SetFunction(lua, "log", WriteToLog);
  int level = 0;
  for (const char* name : {"LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"}) {
    SetNumber(lua, name, level++);
  }
  PushText(lua, kRedisVersion);
  lua_setfield(lua, -2, "REDIS_VERSION");
  SetNumber(lua, "REDIS_VERSION_NUM", VersionNumber(kRedisVersion));
}

void PushRedisApi(lua_State* lua, ScriptRunner& runner) {
  PushBasicApi(lua);
  SetMethod(lua, "call", CallOrRaise, &runner);
  SetMethod(lua, "pcall", CallOrReturnError, &runner);
  SetMethod(lua, "acl_check_cmd", CheckPermission, &runner);
  SetMethod(lua, "setresp", SetResp, &runner);
  SetFunction(lua, "sha1hex", Sha1);
  SetFunction(lua, "status_reply", StatusReply);
  SetFunction(lua, "error_reply", ErrorReply);
  SetFunction(lua, "set_repl", SetRepl);
  SetFunction(lua, "replicate_commands", Answer<true>);
  SetFunction(lua, "breakpoint", Answer<false>);
  SetFunction(lua, "debug", DoNothing);
  int targets = 0;
  for (const char* name : {"REPL_NONE", "REPL_AOF", "REPL_REPLICA", "REPL_ALL"}) {
    SetNumber(lua, name, targets++);
  }
  SetNumber(lua, "REPL_SLAVE", 2);
}

}  // namespace keybell
