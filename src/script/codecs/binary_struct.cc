#include "script/codecs/binary_struct.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <lua.hpp>
#include <optional>
#include <string_view>

#include "script/codecs/lua_bytes.h"
#include "script/stack.h"

namespace keybell {
namespace {

constexpr int kMaxIntegerSize = 32;
constexpr int kNativeAlignment = 8;

struct Field {
  enum Kind { kSigned, kUnsigned, kFloat, kDouble, kPadding, kCharacters, kTerminated };

  Kind kind;
  size_t size;  // 0 for `s` and `c0`, whose data gives it
};

// Reads the format, which is a function's first argument, field by field.
class Format {
 public:
  explicit Format(lua_State* lua) : lua_(lua), at_(luaL_checkstring(lua, 1)), pacer_(lua) {}

  std::optional<Field> Next() {
    while (*at_ != '\0') {
      pacer_.Step();
      switch (const char letter = *at_++) {
        case 'b':
        case 'B':
          return Integer(letter, 1);
        case 'h':
        case 'H':
          return Integer(letter, 2);
        case 'i':
        case 'I':
          return Integer(letter, Count(4));
        case 'l':
        case 'L':
        case 'T':
          return Integer(letter, 8);
        case 'f':
          return Field{Field::kFloat, sizeof(float)};
        case 'd':
          return Field{Field::kDouble, sizeof(double)};
        case 'x':
          return Field{Field::kPadding, 1};
        case 'c':
          return Field{Field::kCharacters, Count(1)};
        case 's':
          return Field{Field::kTerminated, 0};
        default:
          Control(letter);
      }
    }
    return std::nullopt;
  }

  // The bytes that go before `field` if it would start at `offset`.
  size_t Gap(const Field& field, size_t offset) const {
    if (field.size == 0 || field.kind == Field::kCharacters) return 0;
    const size_t unit = std::min(field.size, alignment_);
    return (unit - (offset & (unit - 1))) & (unit - 1);
  }

  // Where a number of `size` bytes keeps its byte of the given significance.
  size_t Place(size_t significance, size_t size) const {
    return big_endian_ ? size - 1 - significance : significance;
  }

 private:
  size_t Count(size_t otherwise) {
    const char* const start = at_;
    size_t count = 0;
    for (; *at_ >= '0' && *at_ <= '9'; ++at_) {
      count = count * 10 + (*at_ - '0');
      if (count > INT_MAX) RaiseCodecError(lua_, "integral size overflow");
    }
    return at_ == start ? otherwise : count;
  }

  Field Integer(char letter, size_t size) {
    if (size > kMaxIntegerSize) {
      RaiseCodecError(lua_, "integral size %d is larger than limit of %d", static_cast<int>(size),
                      kMaxIntegerSize);
    }
    return {letter >= 'a' ? Field::kSigned : Field::kUnsigned, size};
  }

  void Control(char letter) {
    if (letter == '<' || letter == '>') {
      big_endian_ = letter == '>';
    } else if (letter == '!') {
      alignment_ = Count(kNativeAlignment);
      if (!std::has_single_bit(alignment_)) {
        RaiseCodecError(lua_, "alignment %d is not a power of 2", static_cast<int>(alignment_));
      }
    } else if (letter != ' ') {
      luaL_argerror(lua_, 1, lua_pushfstring(lua_, "invalid format option '%c'", letter));
    }
  }

  lua_State* const lua_;
  const char* at_;
  Pacer pacer_;
  bool big_endian_ = false;
  size_t alignment_ = 1;
};

uint64_t ToBits(Field::Kind kind, double number) {
  if (kind == Field::kFloat) return std::bit_cast<uint32_t>(static_cast<float>(number));
  if (kind == Field::kDouble) return std::bit_cast<uint64_t>(number);
  return ToUnsigned(number);
}

double FromBits(const Field& field, uint64_t bits) {
  if (field.kind == Field::kFloat) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (field.kind == Field::kDouble) return std::bit_cast<double>(bits);
  if (field.kind == Field::kUnsigned || field.size == 0) return static_cast<double>(bits);
  const size_t unused = 64 - 8 * std::min(field.size, sizeof(bits));
  return static_cast<double>(static_cast<int64_t>(bits << unused) >> unused);
}

// struct.pack(format, value, ...)
int Pack(lua_State* lua) {
  Format format(lua);
  lua_pushnil(lua);  // what a format finds that asks for too many values
  LuaBytes output(lua);
  int argument = 2;
  while (const std::optional<Field> field = format.Next()) {
    for (size_t gap = format.Gap(*field, output.size()); gap > 0; --gap) output.Append('\0');
    if (field->kind == Field::kPadding) {
      output.Append('\0');
    } else if (field->kind == Field::kCharacters || field->kind == Field::kTerminated) {
      const std::string_view text = CheckText(lua, argument++);
      // Redis blames the next argument.
      luaL_argcheck(lua, text.size() >= field->size, argument, "string too short");
      output.Append(field->size == 0 ? text : text.substr(0, field->size));
      if (field->kind == Field::kTerminated) output.Append('\0');
    } else {
      uint64_t bits = ToBits(field->kind, luaL_checknumber(lua, argument++));
      char* const to = output.Reserve(field->size);
      for (size_t i = 0; i < field->size; ++i, bits >>= 8) {
        to[format.Place(i, field->size)] = static_cast<char>(bits);
      }
      output.EndAt(to + field->size);
    }
  }
  PushText(lua, output.view());
  return 1;
}

// Pops the size of a `c0` field, which is the value before it.
size_t PopSize(lua_State* lua, bool has_values) {
  if (!has_values || !lua_isnumber(lua, -1)) {
    RaiseCodecError(lua, "format 'c0' needs a previous size");
  }
  const double size = lua_tonumber(lua, -1);
  lua_pop(lua, 1);
  return size > -1 && size < INT_MAX ? static_cast<size_t>(size) : SIZE_MAX;
}

// struct.unpack(format, bytes [, position]) returns the values, then the next position.
int Unpack(lua_State* lua) {
  Format format(lua);
  const std::string_view data = CheckText(lua, 2);
  const lua_Integer position = luaL_optinteger(lua, 3, 1);
  luaL_argcheck(lua, position != 0, 3, "offset must be 1 or greater");
  size_t offset = static_cast<size_t>(position) - 1;
  const auto take = [&](size_t size) {
    luaL_argcheck(lua, offset <= data.size() && size <= data.size() - offset, 2,
                  "data string too short");
    offset += size;
    return data.substr(offset - size, size);
  };

  const int arguments = lua_gettop(lua);
  while (const std::optional<Field> field = format.Next()) {
    take(format.Gap(*field, offset));
    luaL_checkstack(lua, 2, "too many results");
    if (field->kind == Field::kPadding) {
      take(1);
    } else if (field->kind == Field::kCharacters) {
      const size_t size = field->size > 0 ? field->size : PopSize(lua, lua_gettop(lua) > arguments);
      PushText(lua, take(size));
    } else if (field->kind == Field::kTerminated) {
      const size_t end = data.find('\0', offset);
      if (end == std::string_view::npos) RaiseCodecError(lua, "unfinished string in data");
      PushText(lua, take(end - offset));
      take(1);
    } else {
      const std::string_view bytes = take(field->size);
      uint64_t bits = 0;
      for (size_t i = bytes.size(); i-- > 0;) {
        bits = bits << 8 | static_cast<uint8_t>(bytes[format.Place(i, bytes.size())]);
      }
      lua_pushnumber(lua, FromBits(*field, bits));
    }
  }
  lua_pushinteger(lua, static_cast<lua_Integer>(offset + 1));
  return lua_gettop(lua) - arguments;
}

// struct.size(format)
int Size(lua_State* lua) {
  Format format(lua);
  size_t size = 0;
  while (const std::optional<Field> field = format.Next()) {
    luaL_argcheck(lua, field->kind != Field::kTerminated, 1, "option 's' has no fixed size");
    luaL_argcheck(lua, field->kind != Field::kCharacters || field->size > 0, 1,
                  "option 'c0' has no fixed size");
    size += format.Gap(*field, size) + field->size;
  }
  lua_pushnumber(lua, static_cast<double>(size));
  return 1;
}

constexpr luaL_Reg kFunctions[] = {
    {"pack", Pack},
    {"unpack", Unpack},
    {"size", Size},
    {nullptr, nullptr},
};

}  // namespace

void PushBinaryStruct(lua_State* lua) {
  lua_newtable(lua);
  luaL_setfuncs(lua, kFunctions, 0);
}

}  // namespace keybell
