#include "script/sandbox.h"

#include <algorithm>
#include <cstring>

#include "base/bytes.h"
#include "base/check.h"
#include "base/memory.h"

namespace keybell {
namespace {

constexpr int kInstructionsPerPoll = 1000;
constexpr size_t kMemoryStep = 16 * kMiB;
// LuaJIT does not bound the recursion that passes through C, as of coroutines or callbacks.
constexpr size_t kMaxCStack = kMiB;
// The collector starts whenever the heap has doubled. This untouched block makes that rarer.
constexpr size_t kBallast = 256 * kKiB;
constexpr std::string_view kNoMemory = "ERR not enough memory: the script passed lua-memory-limit";

// What always lies at the bottom of the main stack.
constexpr int kHandlerSlot = 1;
constexpr int kEntrySlot = 2;

// The text for the error on top.
std::string Describe(lua_State* lua) {
  constexpr size_t kLongest = kMiB;
  const auto top = [lua] { return std::string_view(lua_tostring(lua, -1)).substr(0, kLongest); };
  const int error = lua_gettop(lua);
  switch (lua_type(lua, error)) {
    case LUA_TTABLE:
      PushRawField(lua, error, "err");
      return lua_isstring(lua, -1) != 0 ? std::string(top()) : "ERR unknown error";
    case LUA_TSTRING:
    case LUA_TNUMBER:
      return fmt::format("ERR {}", top());
    case LUA_TBOOLEAN:
      return lua_toboolean(lua, error) != 0 ? "ERR true" : "ERR false";
    default:
      return fmt::format("ERR {}", luaL_typename(lua, error));
  }
}

}  // namespace

LuaValue LuaValue::Take(lua_State* thread) {
  LuaValue value;
  value.slot_ = luaL_ref(thread, LUA_REGISTRYINDEX);
  value.lua_ = Sandbox::Of(thread).lua_;
  return value;
}

// The compiler stays off, since its library is never opened. LuaJIT's own heap is kept, because it
// alone gives addresses that fit LuaJIT's values on every machine.
Sandbox::Sandbox(const size_t& memory_limit) : limit_(memory_limit), lua_(luaL_newstate()) {
  KB_CHECK(lua_ != nullptr && "out of memory");
  used_ = lua_gc(lua_, LUA_GCCOUNT, 0) * kKiB + lua_gc(lua_, LUA_GCCOUNTB, 0);
  allocate_ = lua_getallocf(lua_, &heap_);
  lua_setallocf(lua_, Allocate, this);
  lua_newuserdata(lua_, kBallast);
  lua_setfield(lua_, LUA_REGISTRYINDEX, "ballast");
  lua_pushcfunction(lua_, NoteFailure);
  lua_pushcfunction(lua_, Enter);
}

Sandbox::~Sandbox() {
  lua_setallocf(lua_, allocate_, heap_);
  lua_close(lua_);
}

void* Sandbox::Allocate(void* self, void* block, size_t old_size, size_t size) {
  Sandbox& sandbox = *static_cast<Sandbox*>(self);
  const size_t used = sandbox.used_ + size - old_size;
  if (used > sandbox.inspect_at_ && size > old_size && !sandbox.MayGrow(size - old_size))
      [[unlikely]] {
    sandbox.MarkAborted(OutOfMemory());
    return nullptr;
  }
  sandbox.used_ = used;
  void* moved = sandbox.allocate_(sandbox.heap_, block, old_size, size);
  if (moved == nullptr && size > 0) [[unlikely]] {
    sandbox.used_ -= size - old_size;
    sandbox.MarkAborted(OutOfMemory());
  }
  return moved;
}

// LuaJIT's stack does not survive a failure in the middle of some instructions, and garbage must
// not count. So it is the hook that applies the limit, before the next instruction. What is refused
// here is more than a table that was within the limit can need to grow.
bool Sandbox::MayGrow(size_t growth) {
  constexpr size_t kOvershoot = 4;
  if (supervisor_ == nullptr) return true;
  SetHookPeriod(1);
  return (used_ + growth) / kOvershoot <= std::max(limit_, collected_to_) &&
         (growth < kMemoryStep || growth < AvailableMemory());
}

void Sandbox::CheckMemory(lua_State* lua) {
  const auto too_much = [this] {
    return used_ > limit_ || (used_ > kMemoryStep && AvailableMemory() < 2 * used_);
  };
  if (too_much()) {
    lua_gc(lua, LUA_GCCOLLECT, 0);
    if (too_much()) Abort(lua, OutOfMemory());
  }
  inspect_at_ = used_ + std::min(kMemoryStep, limit_ / 8);
}

void Sandbox::SetHookPeriod(int instructions) {
  if (std::exchange(hook_period_, instructions) == instructions) return;
  lua_sethook(lua_, Hook, LUA_MASKCOUNT, instructions);
}

void Sandbox::Hook(lua_State* lua, lua_Debug* /*event*/) { Of(lua).Poll(lua); }

void Sandbox::Poll(lua_State* lua) {
  steps_ = 0;
  if (supervisor_ == nullptr) return;
  CheckMayGoOn(lua);
  if (used_ > inspect_at_) CheckMemory(lua);
  if (Status verdict = (*supervisor_)(); !verdict.ok()) Abort(lua, std::move(verdict));
  SetHookPeriod(kInstructionsPerPoll);
}

void Sandbox::AbortForDepth(lua_State* lua) { Abort(lua, Error("ERR C stack overflow")); }

// Whatever catches the error gets another at its next instruction. The first cause stands.
void Sandbox::MarkAborted(Status cause) {
  if (!aborted()) abort_ = std::move(cause);
  SetHookPeriod(1);
}

void Sandbox::Abort(lua_State* lua, Status cause) {
  MarkAborted(std::move(cause));
  lua_pushboolean(lua, 0);
  lua_error(lua);
}

Status Sandbox::OutOfMemory() { return Error(kNoMemory); }

int Sandbox::Enter(lua_State* lua) {
  (*Of(lua).work_)(lua);
  return 0;
}

int Sandbox::NoteFailure(lua_State* lua) {
  constexpr int kLevelsSearched = 4;
  lua_Debug frame;
  for (int level = 1; level <= kLevelsSearched && lua_getstack(lua, level, &frame) != 0; ++level) {
    if (lua_getinfo(lua, "Sl", &frame) == 0 || std::strcmp(frame.what, "C") == 0) continue;
    Of(lua).place_ = fmt::format("{}:{}", frame.source, frame.currentline);
    break;
  }
  return 1;
}

std::optional<Sandbox::Failure> Sandbox::Run(FunctionRef<void(lua_State*)> work,
                                             Supervisor supervisor) {
  work_ = &work;
  supervisor_ = &supervisor;
  c_stack_floor_ = CStackPosition() - kMaxCStack;
  inspect_at_ = std::min(limit_, used_ + kMemoryStep);
  SetHookPeriod(kInstructionsPerPoll);
  lua_pushvalue(lua_, kEntrySlot);
  const int outcome = lua_pcall(lua_, 0, 0, kHandlerSlot);
  supervisor_ = nullptr;
  if (outcome == 0 && !aborted()) [[likely]] {
    return std::nullopt;
  }

  Failure failure{.place = std::exchange(place_, {})};
  if (aborted()) {
    failure.message = std::exchange(abort_, Ok()).message();
  } else {
    failure.message = outcome == LUA_ERRMEM ? std::string(kNoMemory) : Describe(lua_);
  }
  ran_out_ |= failure.message == kNoMemory;
  lua_settop(lua_, kEntrySlot);
  return failure;
}

void Sandbox::Prepare(FunctionRef<void(lua_State*)> work) {
  work(lua_);
  lua_settop(lua_, kEntrySlot);
}

bool Sandbox::HasMuchGarbage() const {
  return used_ > std::min(limit_, 3 * collected_to_ + kMemoryStep);
}

void Sandbox::Collect() {
  // Each cycle only halves the interpreter's own buffers.
  do {
    collected_to_ = used_;
    lua_gc(lua_, LUA_GCCOLLECT, 0);
  } while (used_ + kMiB < collected_to_);
  collected_to_ = used_;
}

}  // namespace keybell
