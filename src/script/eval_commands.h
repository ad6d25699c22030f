#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "script/runner.h"
#include "script/script_arguments.h"
#include "script/script_cache.h"

namespace keybell {

// EVAL, EVALSHA and SCRIPT.
class EvalCommands {
 public:
  EvalCommands(Engine& engine, ScriptRunner& runner);
  ~EvalCommands();

  size_t script_count() const;
  size_t cache_memory() const;
  size_t lua_memory() const;

 private:
  struct Interpreter;

  Status Eval(Call& call);
  Status EvalSha(Call& call);
  Status Load(Call& call);
  Status Exists(Call& call);
  Status Flush(Call& call);
  Status Kill(Call& call);

  const ScriptCache::Script* Find(std::string_view digest);
  Result<const ScriptCache::Script*> FindOrCompile(std::string_view code, bool loaded);
  Status Run(Call& call, const ScriptCache::Script& script, const ScriptArguments& arguments);

  ScriptRunner& runner_;
  std::unique_ptr<Interpreter> interpreter_;  // made for the first script
  uint64_t evicted_ = 0;
};

// Whether what follows SCRIPT FLUSH or FUNCTION FLUSH is sound.
bool AreFlushOptions(Args options);

inline constexpr uint32_t kScriptCallFlags = kNoScript | kStale | kSkipMonitor | kNoMandatoryKeys;
inline constexpr KeySpec kScriptKeys = CountedKeys(2, kRW | kAccess | kUpdate);
inline constexpr KeySpec kReadOnlyScriptKeys = CountedKeys(2, kRO | kAccess);

}  // namespace keybell
