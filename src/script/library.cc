#include "script/library.h"

#include <cstddef>
#include <set>
#include <utility>

#include "script/dialect.h"
#include "script/globals.h"
#include "script/redis_api.h"
#include "script/sealing.h"

namespace keybell {
namespace {

constexpr size_t kMaxFunctionsPerLibrary = 10000;

// From the list on top.
Result<uint8_t> ReadFlags(lua_State* lua) {
  if (!lua_istable(lua, -1)) {
    return Error(
        "ERR flags argument to redis.register_function must be a table representing function "
        "flags");
  }
  uint8_t flags = 0;
  for (int i = 1;; ++i) {
    lua_rawgeti(lua, -1, i);
    const bool ended = lua_isnil(lua, -1);
    const auto flag = FindScriptFlag(ToLower(TextAt(lua, -1)));
    lua_pop(lua, 1);
    if (ended) return flags;
    if (!flag) return Error("ERR unknown flag given");
    flags |= *flag;
  }
}

// The value is on top, and stays there.
Status ReadNamedArgument(lua_State* lua, std::string_view key, Function& function,
                         std::optional<std::string>& name) {
  const auto misfit = [key](std::string_view type) {
    return Error("ERR {} argument given to redis.register_function must be a {}", key, type);
  };
  if (key == "function_name" || key == "description") {
    if (lua_isstring(lua, -1) == 0) return misfit("string");
    (key == "description" ? function.description : name) = TextAt(lua, -1);
  } else if (key == "callback") {
    if (!lua_isfunction(lua, -1)) return misfit("function");
    lua_pushvalue(lua, -1);
    function.callback = LuaValue::Take(lua);
  } else if (key == "flags") {
    KB_TRY(function.flags, ReadFlags(lua));
  } else {
    return Error("ERR unknown argument given to redis.register_function");
  }
  return Ok();
}

Result<Function> ReadNamedArguments(lua_State* lua) {
  if (!lua_istable(lua, 1)) {
    return Error(
        "ERR calling redis.register_function with a single argument is only applicable to Lua "
        "table (representing named arguments).");
  }
  Function function;
  std::optional<std::string> name;
  for (lua_pushnil(lua); lua_next(lua, 1) != 0; lua_pop(lua, 1)) {
    if (lua_isstring(lua, -2) == 0) {
      return Error("ERR named argument key given to redis.register_function is not a string");
    }
    KB_TRY(ReadNamedArgument(lua, ToLower(TextAt(lua, -2)), function, name));
  }
  if (!name) return Error("ERR redis.register_function must get a function name argument");
  if (!function.callback) return Error("ERR redis.register_function must get a callback argument");
  function.name = *std::move(name);
  return function;
}

Result<Function> ReadArguments(lua_State* lua) {
  if (lua_gettop(lua) == 1) return ReadNamedArguments(lua);
  if (lua_gettop(lua) != 2) {
    return Error("ERR wrong number of arguments to redis.register_function");
  }
  if (lua_isstring(lua, 1) == 0) {
    return Error("ERR first argument to redis.register_function must be a string");
  }
  if (!lua_isfunction(lua, 2)) {
    return Error("ERR second argument to redis.register_function must be a function");
  }
  return Function{.name = std::string(TextAt(lua, 1)), .callback = LuaValue::Take(lua)};
}

}  // namespace

// What a library has registered so far.
struct LibraryInterpreter::Registry {
  Status Add(lua_State* lua) {
    KB_TRY(Function function, ReadArguments(lua));
    KB_TRY(CheckName(function.name));
    if (names.contains(function.name)) return Error("ERR Function already exists in the library");
    if (functions.size() == kMaxFunctionsPerLibrary) {
      return Error("ERR a library may have at most {} functions", kMaxFunctionsPerLibrary);
    }
    text_size += function.name.size() + (function.description ? function.description->size() : 0);
    Sandbox::Of(lua).CheckSize(lua, text_size);
    names.insert(function.name);
    functions.push_back(std::move(function));
    return Ok();
  }

  std::vector<Function> functions;
  std::set<std::string> names;
  size_t text_size = 0;
};

LibraryInterpreter::LibraryInterpreter(ScriptRunner& runner) : sandbox_(runner.memory_limit()) {
  sandbox_.Prepare([&](lua_State* lua) {
    OpenGlobals(lua, runner.random());
    PushRedisApi(lua, runner);
    Seal(lua);
    lua_setfield(lua, -2, "redis");
    ForbidMissingFields(lua);
    running_globals_ = LuaValue::Take(lua);

    PushBasicApi(lua);
    SetMethod(lua, "register_function", Register, this);
    ForbidMissingFields(lua);
    Seal(lua);
    WrapAs(lua, "redis");
    ForbidMissingFields(lua);
    loading_globals_ = LuaValue::Take(lua);
  });
}

int LibraryInterpreter::Register(lua_State* lua) {
  Registry* registry = OwnerOfCall<LibraryInterpreter>(lua).registry_;
  const Status added =
      registry != nullptr
          ? registry->Add(lua)
          : Error("ERR redis.register_function can only be called on FUNCTION LOAD command");
  return added.ok() ? 0 : RaiseErrorTable(lua, added.message());
}

// Functions keep the globals that they were made with, so it is the stand-in that is turned.
void LibraryInterpreter::ShowGlobals(const LuaValue& globals) {
  sandbox_.Prepare([&](lua_State* lua) {
    lua_pushvalue(lua, LUA_GLOBALSINDEX);
    globals.Push(lua);
    Retarget(lua);
  });
}

Result<std::vector<Function>> LibraryInterpreter::Load(std::string_view body,
                                                       Sandbox::Supervisor supervisor) {
  Registry registry;
  bool compiled = false;
  registry_ = &registry;
  ShowGlobals(loading_globals_);
  const auto failure = sandbox_.Run(
      [&](lua_State* lua) {
        compiled = Compile(lua, body, "@user_function");
        if (!compiled) lua_error(lua);
        lua_call(lua, 0, 0);
        sandbox_.Poll(lua);
      },
      supervisor);
  ShowGlobals(running_globals_);
  registry_ = nullptr;
  if (failure && !compiled) return Error("ERR Error compiling function: {}", failure->cause());
  if (failure) return Error("ERR Error registering functions: {}", failure->message);
  if (registry.functions.empty()) return Error("ERR No functions registered");
  return std::move(registry.functions);
}

}  // namespace keybell
