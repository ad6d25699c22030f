#include "script/eval_commands.h"

#include <string>

#include "script/dialect.h"
#include "script/globals.h"
#include "script/redis_api.h"
#include "script/sealing.h"
#include "script/sha1.h"
#include "script/shebang.h"

namespace keybell {
namespace {

constexpr size_t kDigestSize = 40;
constexpr std::string_view kNoSuchScript = "NOSCRIPT No matching script. Please use EVAL.";

// SCRIPT DEBUG YES | SYNC | NO
Status Debug(Call& call) {
  const std::string mode = ToLower(call.args[2]);
  if (mode == "no") return call.reply.Ok();
  if (mode == "yes" || mode == "sync") return Error("ERR Keybell has no Lua debugger");
  return Error("ERR Use SCRIPT DEBUG YES/SYNC/NO");
}

}  // namespace

bool AreFlushOptions(Args options) {
  return options.empty() || (options.size() == 1 && (EqualsIgnoringCase(options[0], "sync") ||
                                                     EqualsIgnoringCase(options[0], "async")));
}

struct EvalCommands::Interpreter {
  explicit Interpreter(ScriptRunner& runner) : sandbox(runner.memory_limit()) {
    sandbox.Prepare([&](lua_State* lua) {
      OpenGlobals(lua, runner.random());
      PushRedisApi(lua, runner);
      Seal(lua);
      lua_setfield(lua, -2, "redis");
      lua_pushvalue(lua, -1);
      globals = LuaValue::Take(lua);
      PushText(lua, "KEYS");
      keys_name = LuaValue::Take(lua);
      PushText(lua, "ARGV");
      others_name = LuaValue::Take(lua);
      SetArguments(lua, {});
      ForbidMissingFields(lua);
    });
  }

  void SetArguments(lua_State* lua, const ScriptArguments& arguments) const {
    globals.Push(lua);
    keys_name.Push(lua);
    PushWords(lua, arguments.keys);
    lua_rawset(lua, -3);
    others_name.Push(lua);
    PushWords(lua, arguments.others);
    lua_rawset(lua, -3);
  }

  void Tidy() {
    if (!sandbox.HasMuchGarbage()) return;
    sandbox.Prepare([this](lua_State* lua) { SetArguments(lua, {}); });
    sandbox.Collect();
  }

  Sandbox sandbox;
  LuaValue globals;
  LuaValue keys_name;  // kept, since Lua hashes each text that it is given
  LuaValue others_name;
  ScriptCache cache;
};

EvalCommands::EvalCommands(Engine& engine, ScriptRunner& runner) : runner_(runner) {
  constexpr uint32_t kMayWrite = kScriptCallFlags | kMayReplicate;
  constexpr uint32_t kOnlyReads = kScriptCallFlags | kReadOnly;
  // clang-format off
  static constexpr CommandRow kRows[] = {
      {"eval", Method<&EvalCommands::Eval>, -3, kMayWrite, {kScriptKeys}, {},
       "Runs a Lua script."},
      {"eval_ro", Method<&EvalCommands::Eval>, -3, kOnlyReads, {kReadOnlyScriptKeys}, {},
       "Runs a Lua script that may not write."},
      {"evalsha", Method<&EvalCommands::EvalSha>, -3, kMayWrite, {kScriptKeys}, {},
       "Runs the cached script that has this digest."},
      {"evalsha_ro", Method<&EvalCommands::EvalSha>, -3, kOnlyReads, {kReadOnlyScriptKeys}, {},
       "Runs the cached script that has this digest, and lets it only read."},
      {"script", nullptr, -2, 0, {}, {},
       "Manages the cache of scripts, and the one that runs."},
      {"script|load", Method<&EvalCommands::Load>, 3, kNoScript | kStale, {}, {},
       "Caches a script, and gives its digest."},
      {"script|exists", Method<&EvalCommands::Exists>, -3, kNoScript, {}, {},
       "Tells which of these digests are cached."},
      {"script|flush", Method<&EvalCommands::Flush>, -2, kNoScript, {}, {},
       "Empties the cache."},
      {"script|kill", Method<&EvalCommands::Kill>, 2, kNoScript | kAllowBusy, {}, {},
       "Ends a busy script that has not written."},
      {"script|debug", Debug, 3, kNoScript, {}, {},
       "Takes only NO, since there is no debugger."},
  };
  // clang-format on
  engine.commands().Add(Group::kScripting, kRows, this);
  engine.info().Add("Stats", [this](InfoWriter& out) { out.Field("evicted_scripts", evicted_); });
  engine.info().OnReset([this] { evicted_ = 0; });
}

EvalCommands::~EvalCommands() = default;

size_t EvalCommands::script_count() const { return interpreter_ ? interpreter_->cache.size() : 0; }
size_t EvalCommands::cache_memory() const {
  return interpreter_ ? interpreter_->cache.memory() : 0;
}
size_t EvalCommands::lua_memory() const {
  return interpreter_ ? interpreter_->sandbox.memory() : 0;
}

const ScriptCache::Script* EvalCommands::Find(std::string_view digest) {
  if (!interpreter_ || digest.size() != kDigestSize) return nullptr;
  return interpreter_->cache.FindByDigest(digest);
}

Result<const ScriptCache::Script*> EvalCommands::FindOrCompile(std::string_view code, bool loaded) {
  if (!interpreter_) interpreter_ = std::make_unique<Interpreter>(runner_);
  ScriptCache& cache = interpreter_->cache;
  if (const ScriptCache::Script* known = cache.FindByCode(code)) return known;

  KB_TRY(const ScriptSource source, ScriptSource::Parse(code));
  LuaValue function;
  const auto failure = interpreter_->sandbox.Run(
      [&](lua_State* lua) {
        if (!Compile(lua, source.body, "@user_script")) lua_error(lua);
        interpreter_->sandbox.Poll(lua);
        function = LuaValue::Take(lua);
      },
      [] { return Ok(); });
  if (failure) {
    interpreter_->Tidy();
    return Error("ERR Error compiling script (new function): {}", failure->cause());
  }
  // Compiled code can take ten times the room of its source.
  const size_t room = runner_.memory_limit() / 16;
  evicted_ += cache.Add(
      {Sha1Hex(code), std::string(code), source.flags, std::move(function), loaded}, room);
  return cache.FindByCode(code);
}

Status EvalCommands::Run(Call& call, const ScriptCache::Script& script,
                         const ScriptArguments& arguments) {
  Interpreter& interpreter = *interpreter_;
  Status outcome = runner_.Run(call, {script.digest, script.flags, false}, interpreter.sandbox,
                               [&](lua_State* lua) {
                                 interpreter.SetArguments(lua, arguments);
                                 script.function.Push(lua);
                                 lua_call(lua, 0, 1);
                               });
  interpreter.Tidy();
  return outcome;
}

// EVAL script numkeys [key ...] [arg ...]
Status EvalCommands::Eval(Call& call) {
  KB_TRY(const auto arguments, ScriptArguments::Parse(call, kNotAnInteger));
  KB_TRY(const ScriptCache::Script* script, FindOrCompile(call.args[1], false));
  return Run(call, *script, arguments);
}

// EVALSHA sha1 numkeys [key ...] [arg ...]
Status EvalCommands::EvalSha(Call& call) {
  if (call.args[1].size() != kDigestSize) return Error(kNoSuchScript);
  KB_TRY(const auto arguments, ScriptArguments::Parse(call, kNotAnInteger));
  const ScriptCache::Script* script = Find(call.args[1]);
  return script != nullptr ? Run(call, *script, arguments) : Error(kNoSuchScript);
}

// SCRIPT LOAD script
Status EvalCommands::Load(Call& call) {
  KB_TRY(const ScriptCache::Script* script, FindOrCompile(call.args[2], true));
  interpreter_->cache.MarkLoaded(script->code);
  return call.reply.Bulk(script->digest);
}

// SCRIPT EXISTS sha1 [sha1 ...]
Status EvalCommands::Exists(Call& call) {
  const Args digests = call.args_from(2);
  call.reply.Array(digests.size());
  for (const std::string_view digest : digests) call.reply.Integer(Find(digest) != nullptr ? 1 : 0);
  return Ok();
}

// SCRIPT FLUSH [ASYNC | SYNC]
Status EvalCommands::Flush(Call& call) {
  if (!AreFlushOptions(call.args_from(2))) {
    return Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option");
  }
  interpreter_.reset();
  return call.reply.Ok();
}

// SCRIPT KILL
Status EvalCommands::Kill(Call& call) {
  KB_TRY(runner_.Kill(false));
  return call.reply.Ok();
}

}  // namespace keybell
