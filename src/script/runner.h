#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "engine/common_slot.h"
#include "engine/engine.h"
#include "script/sandbox.h"
#include "script/script_random.h"

namespace keybell {

// Runs one script or function at a time: admits it, makes its calls, answers other clients once it
// is busy, and lets them kill it.
class ScriptRunner final : private Gate {
 public:
  struct Script {
    std::string_view name;  // the digest, or the function's name
    uint8_t flags;
    bool is_function;
  };

  explicit ScriptRunner(Engine& engine);

  const size_t& memory_limit() const { return memory_limit_; }
  ScriptRandom& random() { return random_; }

  // `start` calls the script, and leaves its result on the stack. That becomes the reply.
  Status Run(Call& call, const Script& script, Sandbox& sandbox,
             FunctionRef<void(lua_State*)> start);

  // For the running script. These take a command's words from the stack.

  // Pushes the reply, and returns false if it is an error.
  bool CallCommand(lua_State* lua);
  Result<bool> IsPermitted(lua_State* lua);
  void SetProtocol(Protocol protocol) { client_.protocol = protocol; }

  // For other clients, while it is busy.

  Status Kill(bool function);
  // Fails while a script that is no function runs.
  Status CheckNoScriptRuns() const;
  // As FUNCTION STATS gives it.
  Replied DescribeRunning(Reply reply) const;

 private:
  Status Admit(const Client& client, const Command& command, Args args) override;
  Status BusyError() const;
  Status AdmitDeclared(const Call& call, uint8_t flags);
  Status AdmitCall(const Command* command);
  Status KeepToOneSlot(const Command& command);
  Status TakeWords(lua_State* lua);
  std::string_view ReplyOfCall();
  void DropOutput();
  void CountRefusal(const Command* command, std::string_view error);
  Status ReplyWithResult(Call& call);
  void CountFailure(const Command& command, std::string_view error);
  Status Unresolved(std::string_view unknown, std::string_view wrong_arity);
  Status CheckMemory(const Command* command);
  Status Supervise();

  Engine& engine_;
  int64_t busy_millis_ = 5000;
  size_t memory_limit_ = kGiB;
  ScriptRandom random_;
  Client client_;
  Args words_;  // of the present call, in `slots_`
  std::vector<std::string_view> slots_;
  std::vector<std::array<char, kMaxNumberSize>> digits_;
  std::string joined_reply_;

  // Of the running script.
  const Call* call_ = nullptr;
  const Script* script_ = nullptr;
  std::string counted_error_;       // the last of a call, which the statistics already have
  std::optional<CommonSlot> used_;  // if it must keep to one slot
  size_t unchecked_bytes_ = 0;      // of its calls' arguments
  size_t memory_before_ = 0;        // in use at the first check
  bool read_only_ = false;
  bool busy_ = false;
  bool killed_ = false;
  int64_t started_at_ = 0;  // steady microseconds; kNever until the first poll
  int64_t served_at_ = 0;
};

}  // namespace keybell
