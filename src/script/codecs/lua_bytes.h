#pragma once

#include <cstddef>
#include <cstdint>
#include <lua.hpp>
#include <string_view>

#include "base/bytes.h"

namespace keybell {

// No setting lets a codec recurse deeper than this.
inline constexpr int kMaxCodecDepth = 4000;

// Raises a Lua error, with lua_pushfstring's formats.
template <typename... Arguments>
[[noreturn]] void RaiseCodecError(lua_State* lua, const char* format, Arguments... arguments) {
  luaL_error(lua, format, arguments...);
  __builtin_unreachable();
}

// The significant digits of a number that Lua turns into text.
inline constexpr int kLuaDigits = 14;

// As printf's %g, with up to kLuaDigits. Needs room for kMaxNumberSize, and returns the end.
char* WriteRounded(char* to, double number, int digits);

// What fits no 64 bits comes out as it does in Redis on x86-64.
inline uint64_t ToUnsigned(double number) {
  if (number >= 0) return number < 0x1p64 ? static_cast<uint64_t>(number) : 0;
  return number >= -0x1p63 ? static_cast<int64_t>(number) : INT64_MIN;
}

// Calls the interpreter's hook now and then, as instructions do, so that long work can be stopped.
class Pacer {
 public:
  explicit Pacer(lua_State* lua) : lua_(lua) {}

  // For one value, and the bytes that were handled for it. It may raise an error.
  void Step(size_t bytes = 0) {
    work_ += kBytesPerValue + bytes;
    if (work_ > kBytesPerHook) CallHook();
  }

 private:
  static constexpr size_t kBytesPerValue = 64;
  static constexpr size_t kBytesPerHook = 64 * kKiB;

  void CallHook();

  lua_State* const lua_;
  size_t work_ = 0;
};

// A growing buffer that takes one slot of the Lua stack. Unlike luaL_Buffer, it leaves the stack
// above that slot free for walking tables. What outgrows the object lives in a userdata, so it
// counts against the scripts' memory, and an error leaks nothing.
class LuaBytes {
 public:
  explicit LuaBytes(lua_State* lua) : lua_(lua), slot_(lua_gettop(lua) + 1) { lua_pushnil(lua); }
  LuaBytes(const LuaBytes&) = delete;
  LuaBytes& operator=(const LuaBytes&) = delete;

  char* data() { return data_; }
  size_t size() const { return size_; }
  std::string_view view() const { return {data_, size_}; }

  // Returns the end, with room for `bytes` after it. It may need one free slot of the stack.
  char* Reserve(size_t bytes) {
    if (bytes > capacity_ - size_) Grow(bytes);
    return data_ + size_;
  }
  void EndAt(const char* end) { size_ = end - data_; }

  void Append(char byte) {
    *Reserve(1) = byte;
    ++size_;
  }
  void Append(std::string_view bytes) { EndAt(CopyTo(Reserve(bytes.size()), bytes)); }

 private:
  void Grow(size_t bytes);

  lua_State* const lua_;
  const int slot_;
  alignas(uint64_t) char small_[kKiB];
  char* data_ = small_;
  size_t size_ = 0;
  size_t capacity_ = sizeof(small_);
};

// Puts the encoded members of a map in the order of their bytes. LuaJIT walks a table in an order
// that differs from run to run, while scripts count on equal tables having equal encodings: they
// use them as set members, and hash them.
class MemberSorter {
 public:
  MemberSorter(lua_State* lua, LuaBytes& output) : output_(output), members_(lua), pacer_(lua) {}

  // Maps nest: give what `Open` returns to the matching `Close`.
  size_t Open() const { return members_.size(); }
  // The output from `start` to its end is one key and its value.
  void Add(size_t start);
  void Close(size_t opened);

 private:
  LuaBytes& output_;
  LuaBytes members_;
  Pacer pacer_;
};

}  // namespace keybell
