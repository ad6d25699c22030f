#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <lua.hpp>
#include <string>
#include <string_view>

#include "script/codecs/codecs.h"
#include "script/stack.h"

namespace keybell {

// Lua with the codecs as globals and no server, on an allocator that can be capped.
class BareLua {
 public:
  BareLua() : lua_(lua_newstate(Allocate, this)) {
    luaL_openlibs(lua_);
    luaJIT_setmode(lua_, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_OFF);
    OpenCodecs(lua_);
    for (const char* name : {"cjson", "cmsgpack", "struct"}) {
      lua_getfield(lua_, -1, name);
      lua_setglobal(lua_, name);
    }
    lua_pop(lua_, 1);
    // Tables by content; NaN equals itself.
    Run(R"(function same(a, b)
             if type(a) ~= 'table' or type(b) ~= 'table' then return a == b or a ~= a and b ~= b end
             for key, value in pairs(a) do if not same(value, b[key]) then return false end end
             for key in pairs(b) do if a[key] == nil then return false end end
             return true
           end)");
  }
  BareLua(const BareLua&) = delete;
  BareLua& operator=(const BareLua&) = delete;
  ~BareLua() { lua_close(lua_); }

  lua_State* state() { return lua_; }
  void Cap(size_t bytes) { cap_ = bytes; }

  // Runs `code` with `input` as its `...`. Returns the text of its result, or of its error.
  std::string Run(std::string_view code, std::string_view input = {}) {
    if (luaL_loadbuffer(lua_, code.data(), code.size(), "=test") == 0) {
      PushText(lua_, input);
      lua_pcall(lua_, 1, 1, 0);
    }
    std::string text(lua_isstring(lua_, -1) ? CheckText(lua_, -1) : "");
    lua_pop(lua_, 1);
    return text;
  }

 private:
  static void* Allocate(void* owner, void* block, size_t old_size, size_t size) {
    BareLua& self = *static_cast<BareLua*>(owner);
    if (size > old_size && self.used_ + (size - old_size) > self.cap_) return nullptr;
    self.used_ += size - old_size;
    if (size > 0) return std::realloc(block, size);
    std::free(block);
    return nullptr;
  }

  size_t used_ = 0;
  size_t cap_ = SIZE_MAX;
  lua_State* const lua_;
};

// Gives `...` to each decoder, and returns "ok" if whatever they accept survives a round trip.
// The input's first line is the format for `struct`.
inline constexpr std::string_view kDecodeAnything = R"(
  local input = ...
  local json = cjson.new()
  json.encode_invalid_numbers(true)
  json.decode_array_with_array_mt(true)
  local ok, value = pcall(json.decode, input)
  if ok then
    local text = json.encode(value)
    assert(json.encode(json.decode(text)) == text, 'JSON changed')
  end

  ok, _, value = pcall(cmsgpack.unpack_one, input)
  if ok then
    -- Keys that are too deep to pack become nil, which no table takes back.
    local packed = cmsgpack.pack(value)
    ok, value = pcall(cmsgpack.unpack, packed)
    assert(ok or value:find('table index is nil'), value)
    -- So do elements, which can turn an array into a map. From then on nothing changes.
    packed = ok and cmsgpack.pack(value)
    assert(not ok or #cmsgpack.pack(cmsgpack.unpack(packed)) == #packed, 'MessagePack changed')
  end

  local format, bytes = input:match('^([^\n]*)\n(.*)$')
  local values = {pcall(struct.unpack, format, bytes)}
  if values[1] then
    local next_position = table.remove(values)
    local fixed, size = pcall(struct.size, format)
    assert(next_position <= #bytes + 1, 'struct read past the end')
    if fixed then
      assert(size == next_position - 1, 'struct.size differs')
      assert(#struct.pack(format, unpack(values, 2)) == size, 'struct.pack differs')
    end
  end
  return 'ok'
)";

}  // namespace keybell
