#include "script/codecs/message_pack.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <lua.hpp>
#include <string_view>

#include "script/codecs/lua_bytes.h"
#include "script/stack.h"

namespace keybell {
namespace {

// The first byte of a value. The tags of a family are consecutive, and their widths double.
enum Tag : uint8_t {
  kFixMap = 0x80,
  kFixArray = 0x90,
  kFixString = 0xa0,
  kNil = 0xc0,
  kFalse = 0xc2,
  kTrue = 0xc3,
  kFloat32 = 0xca,
  kFloat64 = 0xcb,
  kUnsigned8 = 0xcc,
  kSigned8 = 0xd0,
  kSigned64 = 0xd3,
  kString8 = 0xd9,
  kArray16 = 0xdc,
  kMap16 = 0xde,
  kNegativeFixInteger = 0xe0,
};

// Deeper tables are packed as nil, which is also what ends a cycle.
constexpr int kMaxPackDepth = 16;
// A header can lie, so it earns its table no more room than this.
constexpr uint32_t kMaxTrustedSize = 64;

class Packer {
 public:
  explicit Packer(lua_State* lua) : lua_(lua), output_(lua), sorter_(lua, output_), pacer_(lua) {}

  std::string_view bytes() const { return output_.view(); }

  // Takes the value from the top of the stack.
  void Value(int depth) {
    pacer_.Step();
    const int type = lua_type(lua_, -1);
    if (type == LUA_TSTRING) {
      const std::string_view text = CheckText(lua_, -1);
      Header(text.size(), kFixString, 32, kString8, 1);
      pacer_.Step(text.size());
      output_.Append(text);
    } else if (type == LUA_TNUMBER) {
      Number(lua_tonumber(lua_, -1));
    } else if (type == LUA_TBOOLEAN) {
      Put(lua_toboolean(lua_, -1) ? kTrue : kFalse);
    } else if (type == LUA_TTABLE && depth < kMaxPackDepth) {
      Table(depth + 1);
    } else {
      Put(kNil);
    }
    lua_pop(lua_, 1);
  }

 private:
  void Put(uint64_t byte) { output_.Append(static_cast<char>(byte)); }

  void Put(int tag, uint64_t value, int width) {
    char* const to = output_.Reserve(1 + sizeof(value));
    to[0] = static_cast<char>(tag);
    Store(to + 1, __builtin_bswap64(value << (64 - 8 * width)));
    output_.EndAt(to + 1 + width);
  }

  // Writes `value` with the first tag of a family that has room for the bits of `measure`.
  void PutNarrowest(int tag, int width, uint64_t value, uint64_t measure) {
    for (; width < 8 && measure >> (8 * width) != 0; width *= 2) ++tag;
    Put(tag, value, width);
  }

  void Header(uint64_t value, int fix_tag, uint64_t fix_limit, Tag tag, int width) {
    if (value < fix_limit) return Put(fix_tag + value);
    PutNarrowest(tag, width, value, value);
  }

  void Number(double number) {
    if (number >= -0x1p63 && number < 0x1p63 && number == static_cast<int64_t>(number)) {
      return Integer(static_cast<int64_t>(number));
    }
    const auto narrow = static_cast<float>(number);
    if (narrow == number) return Put(kFloat32, std::bit_cast<uint32_t>(narrow), 4);
    Put(kFloat64, std::bit_cast<uint64_t>(number), 8);
  }

  void Integer(int64_t value) {
    if (value >= 0) return Header(value, 0, kFixMap, kUnsigned8, 1);
    if (value >= -32) return Put(value);
    PutNarrowest(kSigned8, 1, value, static_cast<uint64_t>(~value) << 1);
  }

  // An array is a table whose keys are 1 to n.
  void Table(int depth) {
    luaL_checkstack(lua_, 4, "too many arguments");
    int size = 0;
    double greatest = 0;
    for (lua_pushnil(lua_); lua_next(lua_, -2); lua_pop(lua_, 1)) {
      pacer_.Step();
      const double key = lua_type(lua_, -2) == LUA_TNUMBER ? lua_tonumber(lua_, -2) : 0;
      greatest = key >= 1 && key == std::trunc(key) ? std::max(greatest, key) : HUGE_VAL;
      ++size;
    }
    if (greatest == size) return Array(size, depth);
    Map(size, depth);
  }

  void Array(int size, int depth) {
    Header(size, kFixArray, 16, kArray16, 2);
    for (int i = 1; i <= size; ++i) {
      lua_rawgeti(lua_, -1, i);
      Value(depth);
    }
  }

  void Map(int size, int depth) {
    Header(size, kFixMap, 16, kMap16, 2);
    const size_t opened = sorter_.Open();
    for (lua_pushnil(lua_); lua_next(lua_, -2);) {
      const size_t start = output_.size();
      lua_pushvalue(lua_, -2);
      Value(depth);
      Value(depth);
      sorter_.Add(start);
    }
    sorter_.Close(opened);
  }

  lua_State* const lua_;
  LuaBytes output_;
  MemberSorter sorter_;
  Pacer pacer_;
};

class Unpacker {
 public:
  Unpacker(lua_State* lua, std::string_view input) : lua_(lua), input_(input), pacer_(lua) {}

  size_t left() const { return input_.size(); }

  // Pushes up to `limit` values, and returns how many.
  int Values(lua_Integer limit) {
    int count = 0;
    for (; count < limit && !input_.empty(); ++count) {
      MakeRoom();
      Value(0);
    }
    return count;
  }

 private:
  void MakeRoom() {
    luaL_checkstack(lua_, 3,
                    "too many return values at once; use unpack_one or unpack_limit instead.");
  }

  std::string_view Take(size_t size) {
    if (size > input_.size()) RaiseCodecError(lua_, "Missing bytes in input.");
    const std::string_view taken = input_.substr(0, size);
    input_.remove_prefix(size);
    return taken;
  }

  uint64_t Unsigned(int width) {
    uint64_t value = 0;
    for (const char byte : Take(width)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }

  int64_t Signed(int width) {
    const int unused = 64 - 8 * width;
    return static_cast<int64_t>(Unsigned(width) << unused) >> unused;
  }

  void Value(int depth) {
    pacer_.Step();
    const auto tag = static_cast<uint8_t>(Take(1)[0]);
    if (tag < kFixMap || tag >= kNegativeFixInteger) {
      return lua_pushinteger(lua_, static_cast<int8_t>(tag));
    }
    if (tag < kFixArray) return Map(tag - kFixMap, depth + 1);
    if (tag < kFixString) return Array(tag - kFixArray, depth + 1);
    if (tag < kNil) return PushText(lua_, Take(tag - kFixString));
    if (tag == kNil) return lua_pushnil(lua_);
    if (tag == kFalse || tag == kTrue) return lua_pushboolean(lua_, tag == kTrue);
    if (tag >= kFloat32 && tag <= kSigned64) return lua_pushnumber(lua_, Number(tag));
    if (tag >= kMap16) return Map(Unsigned(2 << (tag - kMap16)), depth + 1);
    if (tag >= kArray16) return Array(Unsigned(2 << (tag - kArray16)), depth + 1);
    if (tag >= kString8) return PushText(lua_, Take(Unsigned(1 << (tag - kString8))));
    // Redis knows neither binary strings nor extensions.
    RaiseCodecError(lua_, "Bad data format in input.");
  }

  double Number(uint8_t tag) {
    if (tag == kFloat32) return std::bit_cast<float>(static_cast<uint32_t>(Unsigned(4)));
    if (tag == kFloat64) return std::bit_cast<double>(Unsigned(8));
    if (tag < kSigned8) return static_cast<double>(Unsigned(1 << (tag - kUnsigned8)));
    return static_cast<double>(Signed(1 << (tag - kSigned8)));
  }

  void Descend(int depth) {
    if (depth > kMaxCodecDepth) {
      RaiseCodecError(lua_, "stack overflow (in function mp_decode_to_lua_array)");
    }
    MakeRoom();
  }

  // The input runs out before an index can overflow.
  void Array(uint32_t size, int depth) {
    Descend(depth);
    lua_createtable(lua_, static_cast<int>(std::min(size, kMaxTrustedSize)), 0);
    for (uint32_t i = 0; i < size; ++i) {
      Value(depth);
      lua_rawseti(lua_, -2, static_cast<int>(i + 1));
    }
  }

  void Map(uint32_t size, int depth) {
    Descend(depth);
    lua_createtable(lua_, 0, static_cast<int>(std::min(size, kMaxTrustedSize)));
    for (uint32_t i = 0; i < size; ++i) {
      Value(depth);
      Value(depth);
      lua_rawset(lua_, -3);
    }
  }

  lua_State* const lua_;
  std::string_view input_;
  Pacer pacer_;
};

// cmsgpack.pack(value, ...)
int Pack(lua_State* lua) {
  const int count = lua_gettop(lua);
  luaL_argcheck(lua, count > 0, 0, "MessagePack pack needs input.");
  Packer packer(lua);
  for (int i = 1; i <= count; ++i) {
    lua_pushvalue(lua, i);
    packer.Value(0);
  }
  PushText(lua, packer.bytes());
  return 1;
}

// cmsgpack.unpack(bytes)
int Unpack(lua_State* lua) { return Unpacker(lua, CheckText(lua, 1)).Values(PTRDIFF_MAX); }

// Returns the offset of the next value, or -1 at the end, and then the values.
int UnpackPart(lua_State* lua, std::string_view input, lua_Integer limit, lua_Integer offset) {
  if (limit == 0 && offset == 0) return Unpack(lua);
  const auto size = static_cast<int>(input.size());
  if (limit < 0 || offset < 0) {
    // Redis names the input's size as the limit.
    RaiseCodecError(lua, "Invalid request to unpack with offset of %d and limit of %d.",
                    static_cast<int>(offset), size);
  }
  if (offset > size) {
    RaiseCodecError(lua, "Start offset %d greater than input length %d.", static_cast<int>(offset),
                    size);
  }
  Unpacker unpacker(lua, input.substr(offset));
  const int count = unpacker.Values(limit);
  lua_pushinteger(lua, unpacker.left() == 0 ? -1 : size - static_cast<int>(unpacker.left()));
  lua_insert(lua, -count - 1);
  return count + 1;
}

// cmsgpack.unpack_one(bytes [, offset])
int UnpackOne(lua_State* lua) {
  const lua_Integer offset = luaL_optinteger(lua, 2, 0);
  return UnpackPart(lua, CheckText(lua, 1), 1, offset);
}

// cmsgpack.unpack_limit(bytes, limit [, offset])
int UnpackLimit(lua_State* lua) {
  const lua_Integer limit = luaL_checkinteger(lua, 2);
  const lua_Integer offset = luaL_optinteger(lua, 3, 0);
  return UnpackPart(lua, CheckText(lua, 1), limit, offset);
}

constexpr luaL_Reg kFunctions[] = {
    {"pack", Pack},
    {"unpack", Unpack},
    {"unpack_one", UnpackOne},
    {"unpack_limit", UnpackLimit},
    {nullptr, nullptr},
};

}  // namespace

void PushMessagePack(lua_State* lua) {
  lua_newtable(lua);
  luaL_setfuncs(lua, kFunctions, 0);
  lua_pushliteral(lua, "cmsgpack");
  lua_setfield(lua, -2, "_NAME");
  lua_pushliteral(lua, "lua-cmsgpack 0.4.0");
  lua_setfield(lua, -2, "_VERSION");
}

}  // namespace keybell
