#include "script/scripting.h"

#include "engine/memory/memory.h"
#include "script/eval_commands.h"
#include "script/function_commands.h"
#include "script/libraries.h"
#include "script/runner.h"

namespace keybell {

struct Scripting::Parts {
  void WriteInfo(InfoWriter& out) const {
    WriteBytes(out, "used_memory_lua", scripts.lua_memory());
    out.Field("used_memory_vm_eval", scripts.lua_memory());
    out.Field("used_memory_scripts_eval", scripts.cache_memory());
    out.Field("number_of_cached_scripts", scripts.script_count());
    out.Field("number_of_functions", libraries.function_count());
    out.Field("number_of_libraries", libraries.all().size());
    out.Field("used_memory_vm_functions", libraries.lua_memory());
    WriteBytes(out, "used_memory_vm_total", scripts.lua_memory() + libraries.lua_memory());
    out.Field("used_memory_functions", libraries.source_memory());
    WriteBytes(out, "used_memory_scripts", scripts.cache_memory() + libraries.source_memory());
  }

  Engine& engine;
  ScriptRunner runner{engine};
  EvalCommands scripts{engine, runner};
  Libraries libraries{engine, runner};
  FunctionCommands functions{engine, runner, libraries};
};

Scripting::Scripting(Engine& engine) : parts_(new Parts{engine}) {
  engine.info().Add("Memory", [this](InfoWriter& out) { parts_->WriteInfo(out); });
}

Scripting::~Scripting() = default;

}  // namespace keybell
