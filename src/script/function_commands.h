#pragma once

#include "script/libraries.h"
#include "script/runner.h"

namespace keybell {

// FCALL and FUNCTION.
class FunctionCommands {
 public:
  FunctionCommands(Engine& engine, ScriptRunner& runner, Libraries& libraries);

 private:
  Status CallFunction(Call& call);
  Status Load(Call& call);
  Status Delete(Call& call);
  Status Flush(Call& call);
  Status List(Call& call);
  Status Dump(Call& call);
  Status Restore(Call& call);
  Status Stats(Call& call);
  Status Kill(Call& call);

  ScriptRunner& runner_;
  Libraries& libraries_;
};

}  // namespace keybell
