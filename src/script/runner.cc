#include "script/runner.h"

#include <algorithm>
#include <cstdint>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/acl/user.h"
#include "engine/statistics/statistics.h"
#include "script/codecs/codecs.h"
#include "script/conversion.h"
#include "script/shebang.h"

namespace keybell {
namespace {

constexpr size_t kStepsPerQuickCall = 100;
constexpr int64_t kServePeriodMicros = kMicrosPerMilli;
// Buffers that have grown past this are freed after the script.
constexpr size_t kMostKept = 64 * kKiB;

std::string_view ErrorIn(std::string_view reply) { return reply.substr(1, reply.find('\r') - 1); }

bool IsShutdownWithoutSaving(Args args) {
  return std::ranges::any_of(args, [](auto word) { return EqualsIgnoringCase(word, "nosave"); });
}

}  // namespace

ScriptRunner::ScriptRunner(Engine& engine) : Gate(Stage::kBusy), engine_(engine) {
  client_.authenticated = true;
  engine.settings().Add({"busy-reply-threshold",
                         IntegerValue(busy_millis_, 0, INT64_MAX),
                         "Milliseconds after which a running script makes other clients hear BUSY, "
                         "and can be killed; 0 is never.",
                         0,
                         {},
                         "lua-time-limit"});
  engine.settings().Add(
      {"lua-memory-limit", BytesValue(memory_limit_, 4 * kMiB, INT64_MAX),
       "The most memory that Lua may hold for scripts, and again for functions."});
}

// The gates are asked about a command that needs what the flags declare.
Status ScriptRunner::AdmitDeclared(const Call& call, uint8_t flags) {
  const bool writes = (flags & kNoWrites) == 0;
  if (writes && call.command.Has(kReadOnly)) {
    return Error("ERR Can not execute a script with write flag using *_ro command.");
  }
  Command stand_in = call.command;
  stand_in.keys = {};
  stand_in.flags = writes ? kWrite | kDenyOom : kReadOnly;
  if ((flags & kAllowStale) != 0) stand_in.flags |= kStale;
  client_.script_ignores_oom = (flags & kAllowOom) != 0;
  return engine_.Admit(client_, stand_in, call.args);
}

Status ScriptRunner::Run(Call& call, const Script& script, Sandbox& sandbox,
                         FunctionRef<void(lua_State*)> start) {
  const bool declared = (script.flags & kUndeclared) == 0;
  client_.caller = &call.client;
  client_.db = call.client.db;
  client_.protocol = Protocol::kResp2;
  client_.no_touch = call.client.no_touch;
  client_.user = call.client.user;
  client_.output.set_limit(memory_limit_);
  client_.script_has_written = false;
  if (declared) {
    KB_TRY(AdmitDeclared(call, script.flags));
  } else if (engine_.keyspace().IsPausedFor(Keyspace::Pause::kReplica)) {
    KB_TRY(AdmitDeclared(call, kNoWrites));  // the data may be stale
  }
  client_.script_ignores_oom = declared;
  if (engine_.keyspace().by_slot()) {
    if ((script.flags & kNoCluster) != 0) {
      return Error("ERR Can not run script on cluster, 'no-cluster' flag is set.");
    }
    used_.reset();
    if ((script.flags & (kUndeclared | kAllowCrossSlotKeys)) == 0) {
      used_.emplace().Add(call.command, call.args);
    }
  }

  call_ = &call;
  script_ = &script;
  read_only_ = call.command.Has(kReadOnly) || (script.flags & kNoWrites) != 0;
  busy_ = killed_ = false;
  unchecked_bytes_ = 0;
  memory_before_ = SIZE_MAX;
  started_at_ = kNever;
  counted_error_.clear();
  random_.ForgetSeed();
  const auto failure = sandbox.Run(
      [&](lua_State* lua) {
        ResetCodecs(lua);
        start(lua);
        sandbox.CheckMayGoOn(lua);
        DropOutput();
        WriteResult(lua, client_.output, call.reply.protocol(), client_.protocol);
      },
      [this] { return Supervise(); });
  script_ = nullptr;

  if (joined_reply_.capacity() > kMostKept) std::string().swap(joined_reply_);
  if (!failure) [[likely]] {
    return ReplyWithResult(call);
  }
  client_.output.Clear();
  OutputQueue().TakeFrom(client_.output);  // which ends an overflow
  const std::string error =
      fmt::format("{} script: {}{}", failure->message, script.name,
                  failure->place.empty() ? "" : ", on " + failure->place + ".");
  CountFailure(call.command, failure->message);
  return call.reply.Error(error);
}

Status ScriptRunner::ReplyWithResult(Call& call) {
  const std::string_view start = client_.output.front();
  if (start.front() == '-') [[unlikely]] {
    CountFailure(call.command, ErrorIn(start));
  }
  return call.reply.Encoded(client_.output);
}

void ScriptRunner::CountFailure(const Command& command, std::string_view error) {
  engine_.statistics().commands.CountFailed(command);
  if (error != counted_error_) engine_.statistics().errors.Count(error);
}

void ScriptRunner::CountRefusal(const Command* command, std::string_view error) {
  if (command != nullptr) engine_.statistics().commands.CountRejected(*command);
  engine_.statistics().errors.Count(error);
  counted_error_ = error;
}

Status ScriptRunner::Unresolved(std::string_view unknown, std::string_view wrong_arity) {
  const Status cause = engine_.commands().Explain(words_);
  return Error(cause.message().starts_with("ERR unknown") ? unknown : wrong_arity);
}

void ScriptRunner::DropOutput() {
  if (const size_t size = client_.output.size(); size > 0) client_.output.Consume(size);
}

Status ScriptRunner::TakeWords(lua_State* lua) {
  const int count = lua_gettop(lua);
  if (count == 0) return Error("ERR Please specify at least one argument for this redis lib call");
  if (std::ssize(slots_) < count) {
    slots_.resize(count);
    digits_.resize(count);
  }
  for (int i = 0; i < count; ++i) {
    const int type = lua_type(lua, i + 1);
    if (type == LUA_TSTRING) {
      slots_[i] = TextAt(lua, i + 1);
    } else if (type == LUA_TNUMBER) {
      // Lua's own text has only 14 digits. Adding zero takes the sign from -0.
      char* const digits = digits_[i].data();
      slots_[i] = {digits, WriteDouble(digits, lua_tonumber(lua, i + 1) + 0.0)};
    } else {
      return Error("ERR Lua redis lib command arguments must be strings or integers");
    }
  }
  words_ = Args(slots_).first(count);
  return Ok();
}

// One string can be any number of arguments, of any number of calls. The data and the journal then
// hold each copy, and the journal doubles as it grows.
Status ScriptRunner::CheckMemory(const Command* command) {
  constexpr size_t kBytesPerCheck = 4 * kMiB;
  size_t size = 0;
  for (const std::string_view word : words_) size += word.size();
  if (size > memory_limit_) return Error("ERR the arguments of a call pass lua-memory-limit");
  if (read_only_ || command == nullptr || !command->Has(kWrite | kMayReplicate)) return Ok();
  unchecked_bytes_ += size;
  if (unchecked_bytes_ < kBytesPerCheck) [[likely]] {
    return Ok();
  }
  const size_t used = UsedMemory();
  memory_before_ = std::min(memory_before_, used);
  if (3 * (size + used - memory_before_) > AvailableMemory()) {
    return Error("OOM the script's writes do not fit in the memory that is free");
  }
  unchecked_bytes_ = 0;
  return Ok();
}

Status ScriptRunner::AdmitCall(const Command* command) {
  if (command == nullptr) {
    return Unresolved("ERR Unknown Redis command called from script",
                      "ERR Wrong number of args calling Redis command from script");
  }
  if (command->Has(kNoScript)) return Error("ERR This Redis command is not allowed from script");
  const bool forbidden = read_only_ && command->Has(kWrite | kMayReplicate);
  // Stale data and missing permissions are named before that.
  Status admitted = forbidden ? AdmitDeclared(*call_, kNoWrites) : Ok();
  if (admitted.ok()) admitted = engine_.Admit(client_, *command, words_);
  if (admitted.ok() && !forbidden) [[likely]] {
    return used_ ? KeepToOneSlot(*command) : Ok();
  }
  constexpr std::string_view kNoPermission = "NOPERM ";
  const std::string_view cause = admitted.message();
  if (cause.starts_with(kNoPermission)) {
    return Error("ERR ACL failure in script: {}", cause.substr(kNoPermission.size()));
  }
  if (cause.starts_with("MASTERDOWN ")) {
    return Error("ERR Can not execute the command on a stale replica");
  }
  if (forbidden) return Error("ERR Write commands are not allowed from read-only scripts.");
  return admitted;
}

Status ScriptRunner::KeepToOneSlot(const Command& command) {
  CommonSlot used = *used_;
  used.Add(command, words_);
  if (used.crossed)
    return Error("ERR Script attempted to access keys that do not hash to the same slot");
  used_ = used;
  return Ok();
}

std::string_view ScriptRunner::ReplyOfCall() {
  OutputQueue& output = client_.output;
  std::string_view piece = output.front();
  if (piece.size() == output.size()) [[likely]] {
    return piece.empty() ? "_\r\n" : piece;
  }
  joined_reply_.clear();
  joined_reply_.reserve(output.size());
  for (; output.Peek({&piece, 1}) == 1; output.Consume(piece.size())) joined_reply_ += piece;
  return joined_reply_;
}

[[gnu::flatten]] bool ScriptRunner::CallCommand(lua_State* lua) {
  Sandbox& sandbox = Sandbox::Of(lua);
  sandbox.CheckMayGoOn(lua);
  const Command* command = nullptr;
  Status admitted = TakeWords(lua);
  if (admitted.ok()) {
    command = engine_.commands().Resolve(words_);
    admitted = CheckMemory(command);
    if (admitted.ok()) admitted = AdmitCall(command);
  }
  if (!admitted.ok()) [[unlikely]] {
    CountRefusal(command, admitted.message());
    lua_settop(lua, 0);
    PushErrorTable(lua, admitted.message());
    return false;
  }

  DropOutput();
  const CommandStatistics& statistics = engine_.statistics().commands;
  const int64_t timed_before = statistics.timed_nanos();
  engine_.Invoke(client_, *command, words_);
  client_.script_has_written |= command->Has(kWrite);
  lua_settop(lua, 0);
  CheckNotOverflowed(lua, client_.output);
  const std::string_view reply = ReplyOfCall();
  PushReply(lua, reply);
  const bool failed = reply.front() == '-';
  if (failed) counted_error_ = ErrorIn(reply);
  // Only quick commands go untimed.
  sandbox.Spend(lua, kStepsPerQuickCall + (statistics.timed_nanos() - timed_before));
  return !failed;
}

Result<bool> ScriptRunner::IsPermitted(lua_State* lua) {
  KB_TRY(TakeWords(lua));
  const Command* command = engine_.commands().Resolve(words_);
  if (command == nullptr) {
    return Unresolved("ERR Invalid command passed to redis.acl_check_cmd()",
                      "ERR Wrong number of args for redis.acl_check_cmd()");
  }
  return client_.user == nullptr || !client_.user->Check(*command, words_);
}

Status ScriptRunner::Supervise() {
  if (busy_millis_ == 0) return Ok();
  const int64_t now = engine_.clock().SteadyMicros();
  started_at_ = std::min(started_at_, now);
  if ((now - started_at_) / kMicrosPerMilli < busy_millis_) return Ok();
  if (!std::exchange(busy_, true)) {
    Log(LogLevel::kWarning, "Script {} has run for {} ms; {} KILL ends it unless it has written",
        script_->name, busy_millis_, script_->is_function ? "FUNCTION" : "SCRIPT");
  } else if (now - served_at_ < kServePeriodMicros) {
    return Ok();
  }

  served_at_ = now;
  engine_.SwitchGate(*this, true);
  const bool signalled = engine_.ServeWhileBusy(call_->client);
  engine_.SwitchGate(*this, false);
  if (killed_) return Error("ERR Script killed by user with SCRIPT KILL...");
  if (engine_.stopping() || (signalled && !client_.script_has_written)) {
    return Error("ERR Script killed, since the server is stopping.");
  }
  return Ok();
}

Status ScriptRunner::BusyError() const {
  return Error("BUSY Redis is busy running a script. You can only call {} KILL or SHUTDOWN NOSAVE.",
               script_->is_function ? "FUNCTION" : "SCRIPT");
}

Status ScriptRunner::Admit(const Client& /*client*/, const Command& command, Args args) {
  const bool saves = command.name == "shutdown" && !IsShutdownWithoutSaving(args);
  return command.Has(kAllowBusy) && !saves ? Ok() : BusyError();
}

Status ScriptRunner::Kill(bool function) {
  if (script_ == nullptr) return Error("NOTBUSY No scripts in execution right now.");
  if (client_.script_has_written) {
    return Error(
        "UNKILLABLE Sorry the script already executed write commands against the dataset. You can "
        "either wait the script termination or kill the server in a hard way using the SHUTDOWN "
        "NOSAVE command.");
  }
  if (function != script_->is_function) return BusyError();
  killed_ = true;
  return Ok();
}

Status ScriptRunner::CheckNoScriptRuns() const {
  return script_ == nullptr || script_->is_function ? Ok() : BusyError();
}

Replied ScriptRunner::DescribeRunning(Reply reply) const {
  if (script_ == nullptr) return reply.Null();
  reply.Map(3);
  reply.Bulk("name");
  reply.Bulk(script_->name);
  reply.Bulk("command");
  reply.BulkArray(call_->args);
  reply.Bulk("duration_ms");
  return reply.Integer((engine_.clock().SteadyMicros() - started_at_) / kMicrosPerMilli);
}

}  // namespace keybell
