#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "script/runner.h"
#include "script/sandbox.h"
#include "script/shebang.h"

namespace keybell {

struct Function {
  std::string name;
  std::optional<std::string> description;
  uint8_t flags = 0;
  LuaValue callback;
};

struct Library {
  std::string name;
  std::string code;
  std::vector<Function> functions;
};

// The interpreter that all libraries live in. It must outlive them.
class LibraryInterpreter {
 public:
  explicit LibraryInterpreter(ScriptRunner& runner);

  Sandbox& sandbox() { return sandbox_; }

  // Runs a library's body, which can do little but register functions, and returns those.
  Result<std::vector<Function>> Load(std::string_view body, Sandbox::Supervisor supervisor);

 private:
  struct Registry;

  static int Register(lua_State* lua);
  void ShowGlobals(const LuaValue& globals);

  Sandbox sandbox_;
  LuaValue running_globals_;
  LuaValue loading_globals_;
  Registry* registry_ = nullptr;  // while a library loads
};

}  // namespace keybell
