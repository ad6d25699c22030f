#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/function_ref.h"
#include "base/result.h"
#include "script/stack.h"

namespace keybell {

// Keeps a value of a sandbox alive. The sandbox must outlive it.
class LuaValue {
 public:
  LuaValue() = default;
  // Pops the value from the stack of `thread`.
  static LuaValue Take(lua_State* thread);
  LuaValue(LuaValue&& other) noexcept
      : lua_(std::exchange(other.lua_, nullptr)), slot_(other.slot_) {}
  LuaValue& operator=(LuaValue&& other) noexcept {
    std::swap(lua_, other.lua_);
    std::swap(slot_, other.slot_);
    return *this;
  }
  ~LuaValue() {
    if (lua_ != nullptr) luaL_unref(lua_, LUA_REGISTRYINDEX, slot_);
  }

  explicit operator bool() const { return lua_ != nullptr; }
  void Push(lua_State* thread) const { lua_rawgeti(thread, LUA_REGISTRYINDEX, slot_); }

 private:
  lua_State* lua_ = nullptr;
  int slot_ = 0;
};

// A Lua interpreter whose work can be stopped, and whose memory and recursion are bounded.
class Sandbox {
 public:
  struct Failure {
    // The message without its code.
    std::string_view cause() const {
      return std::string_view(message).substr(message.find(' ') + 1);
    }

    std::string message;  // starts with its code
    std::string place;    // "source:line", if it is known
  };
  // Is asked every few microseconds. An error ends the run, and Lua cannot catch it.
  using Supervisor = FunctionRef<Status()>;

  // `memory_limit` may change at any time.
  explicit Sandbox(const size_t& memory_limit);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  static Sandbox& Of(lua_State* lua) {
    void* sandbox = nullptr;
    lua_getallocf(lua, &sandbox);
    return *static_cast<Sandbox*>(sandbox);
  }

  // `work` gets an empty stack, and may raise errors.
  std::optional<Failure> Run(FunctionRef<void(lua_State*)> work, Supervisor supervisor);
  // For the server's own work, which cannot fail.
  void Prepare(FunctionRef<void(lua_State*)> work);

  // C code that can run long calls one of these often. They raise an error if the run is to end.
  void Poll(lua_State* lua);
  // A step is a nanosecond or two.
  void Spend(lua_State* lua, size_t steps) {
    constexpr size_t kStepsPerPoll = 20000;
    steps_ += steps;
    if (steps_ > kStepsPerPoll) Poll(lua);
  }
  // C code that calls back into Lua, or that has effects, calls this first.
  void CheckMayGoOn(lua_State* lua) {
    if (aborted() || CStackPosition() < c_stack_floor_) [[unlikely]] {
      AbortForDepth(lua);
    }
  }
  // C code calls this before it builds a text outside the interpreter.
  void CheckSize(lua_State* lua, size_t size) {
    if (size > limit_) [[unlikely]] {
      AbortForMemory(lua);
    }
  }
  void AbortForMemory(lua_State* lua) { Abort(lua, OutOfMemory()); }
  bool aborted() const { return !abort_.ok(); }

  size_t memory() const { return used_; }
  size_t memory_limit() const { return limit_; }
  // Between runs: whether the last one left so much that it should not wait for the collector.
  bool HasMuchGarbage() const;
  void Collect();
  // Whether a run has failed for want of memory since this was last asked.
  bool TakeRanOut() { return std::exchange(ran_out_, false); }

 private:
  friend class LuaValue;

  static void* Allocate(void* self, void* block, size_t old_size, size_t size);
  static void Hook(lua_State* lua, lua_Debug* event);
  static int Enter(lua_State* lua);
  static int NoteFailure(lua_State* lua);

  static Status OutOfMemory();
  static uintptr_t CStackPosition() {
    return reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  }

  void AbortForDepth(lua_State* lua);
  void Abort(lua_State* lua, Status cause);
  void MarkAborted(Status cause);
  bool MayGrow(size_t growth);
  void CheckMemory(lua_State* lua);
  void SetHookPeriod(int instructions);

  const size_t& limit_;
  lua_State* lua_;
  lua_Alloc allocate_ = nullptr;
  void* heap_ = nullptr;
  size_t used_ = 0;
  size_t inspect_at_ = 0;  // the use at which the hook is called at once
  size_t collected_to_ = 0;
  int hook_period_ = 0;
  bool ran_out_ = false;

  // Of the present run.
  const FunctionRef<void(lua_State*)>* work_ = nullptr;
  const Supervisor* supervisor_ = nullptr;
  uintptr_t c_stack_floor_ = 0;
  size_t steps_ = 0;  // since the last poll
  Status abort_;
  std::string place_;
};

}  // namespace keybell
