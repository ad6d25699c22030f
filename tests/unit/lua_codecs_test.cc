#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/random.h"
#include "support/bare_lua.h"

namespace keybell {
namespace {

using ::testing::HasSubstr;
using namespace std::string_literals;

class LuaCodecs : public ::testing::Test {
 protected:
  LuaCodecs() {
    Run(R"(
      math.randomseed(1)
      function random_bytes(most)
        local bytes = {}
        for i = 1, math.random(0, most) do bytes[i] = string.char(math.random(0, 255)) end
        return table.concat(bytes)
      end
      function random_double() return (struct.unpack('d', random_bytes(8) .. '12345678')) end
      function random_value(depth, random_number)
        local kind = math.random(depth > 0 and 5 or 3)
        if kind == 1 then return random_number() end
        if kind == 2 then return random_bytes(math.random(9) == 1 and 400 or 10) end
        if kind == 3 then return math.random(2) == 1 end
        local result = {}
        for i = 1, math.random(0, 20) do
          result[kind == 4 and i or random_bytes(12)] = random_value(depth - 1, random_number)
        end
        return result
      end)");
  }

  std::string Run(std::string_view code, std::string_view input = {}) {
    return lua_.Run(code, input);
  }

  BareLua lua_;
};

TEST_F(LuaCodecs, JsonKeepsAnyValue) {
  EXPECT_EQ(Run(R"(
    local function number() return math.random(-1e9, 1e9) / 10 ^ math.random(0, 9) end
    for _ = 1, 300 do
      local value = random_value(3, number)
      local text = cjson.encode(value)
      if not same(cjson.decode(text), value) then return text end
    end
    return 'ok')"),
            "ok");
}

TEST_F(LuaCodecs, AByteIsEscapedAlikeAnywhereInAString) {
  EXPECT_EQ(Run(R"(
    for code = 0, 255 do
      local alone = cjson.encode(string.char(code)):sub(2, -2)
      for place = 0, 40 do
        local before, after = ('a'):rep(place), ('b'):rep(40 - place)
        local text = cjson.encode(before .. string.char(code) .. after)
        if text ~= '"' .. before .. alone .. after .. '"' then return text end
      end
    end
    return 'ok')"),
            "ok");
}

TEST_F(LuaCodecs, JsonNumbersAreThoseOfPrintfAndStrtod) {
  EXPECT_EQ(Run(R"(
    for i = 1, 5000 do
      local number = i % 2 == 0 and random_double() or math.floor(1.01 ^ i * (i % 3 - 1))
      if number - number == 0 then
        if cjson.decode(('%.17g'):format(number)) ~= number then return number end
        if cjson.decode(('%.0f'):format(number)) ~= tonumber(('%.0f'):format(number)) then
          return number
        end
        local rounded = cjson.decode(cjson.encode(number))
        if math.abs(rounded - number) > math.abs(number) * 6e-14 then return number end
      end
    end
    return cjson.encode{99999999999999, 1e14, 123456789012345, 1 / 3, 1e-5, 0 * -1})"),
            "[99999999999999,1e+14,1.2345678901234e+14,0.33333333333333,1e-05,-0]");
}

TEST_F(LuaCodecs, MessagePackKeepsAnyValueExactly) {
  EXPECT_EQ(Run(R"(
    local function number()
      if math.random(2) == 1 then return random_double() end
      return (2 ^ math.random(0, 64) + math.random(-1, 1)) * (math.random(2) * 2 - 3)
    end
    for i = 1, 300 do
      local value = random_value(3, number)
      if not same(cmsgpack.unpack(cmsgpack.pack(value)), value) then return i end
    end
    return 'ok')"),
            "ok");
}

TEST_F(LuaCodecs, MessagePackWidensItsHeaders) {
  EXPECT_EQ(Run(R"(
    local tags = {}
    for _, size in ipairs{15, 16, 31, 32, 255, 256, 65535, 65536} do
      local array, map = {}, {}
      for i = 1, size do array[i], map[-i] = i, i end
      for _, value in ipairs{('x'):rep(size), array, map} do
        local packed = cmsgpack.pack(value)
        assert(same(cmsgpack.unpack(packed), value))
        tags[#tags + 1] = bit.tohex(packed:byte(), 2)
      end
    end
    return table.concat(tags, ' '))"),
            "af 9f 8f b0 dc de bf dc de d9 dc de d9 dc de da dc de da dc de db dd df");
}

TEST_F(LuaCodecs, StructKeepsIntegersOfEveryWidth) {
  EXPECT_EQ(Run(R"(
    for size = 1, 32 do
      local limit = 2 ^ math.min(8 * size - 1, 53)
      for _, order in ipairs{'<', '>', '!'} do
        local format = order .. 'bi' .. size .. 'I' .. size
        for _, n in ipairs{0, 1, 127, limit - 1} do
          local values = {struct.unpack(format, struct.pack(format, -1, -n - 1, n))}
          if not same(values, {-1, -n - 1, n, struct.size(format) + 1}) then return format end
        end
      end
    end
    return 'ok')"),
            "ok");
}

TEST_F(LuaCodecs, EqualTablesHaveEqualEncodings) {
  Run(R"(
    up, down = {}, {}
    for i = 1, 200 do
      up['a long prefix ' .. i], down['a long prefix ' .. 201 - i] = {x = 1, y = 2}, {y = 2, x = 1}
    end)");
  EXPECT_EQ(Run("return cjson.encode(up)"), Run("return cjson.encode(down)"));
  EXPECT_EQ(Run("return cmsgpack.pack(up)"), Run("return cmsgpack.pack(down)"));
  EXPECT_EQ(Run("return cjson.encode{c = {z = 1, y = {}}, ab = 2, a = 3, [0] = 4}"),
            R"({"0":4,"a":3,"ab":2,"c":{"y":{},"z":1}})");
}

TEST_F(LuaCodecs, ResetUndoesSettings) {
  EXPECT_EQ(Run("cjson.encode_number_precision(3) return cjson.encode(1 / 3)"), "0.333");
  EXPECT_EQ(Run("return cjson.new().encode(2 / 3)"), "0.66666666666667");
  ResetCodecs(lua_.state());
  EXPECT_EQ(Run("return cjson.encode(1 / 3)"), "0.33333333333333");
  EXPECT_EQ(lua_gettop(lua_.state()), 0);
}

TEST_F(LuaCodecs, NoSettingLetsNestingExhaustTheStack) {
  Run("cjson.encode_max_depth(2 ^ 31 - 1) cjson.decode_max_depth(2 ^ 31 - 1)");
  EXPECT_THAT(Run("local t = {} t[1] = t return cjson.encode(t)"), HasSubstr("excessive nesting"));
  EXPECT_THAT(Run("local t = {} t.t = t return cjson.encode(t)"), HasSubstr("excessive nesting"));
  EXPECT_THAT(Run("cjson.decode(('['):rep(1e6))"), HasSubstr("too many nested"));
  EXPECT_THAT(Run(R"(cjson.decode(('{"a":'):rep(1e6)))"), HasSubstr("too many nested"));
  EXPECT_THAT(Run(R"(cmsgpack.unpack(('\145'):rep(1e6)))"), HasSubstr("stack overflow"));
  EXPECT_THAT(Run(R"(cmsgpack.unpack(('\129'):rep(1e6)))"), HasSubstr("stack overflow"));
  EXPECT_THAT(Run(R"(cmsgpack.unpack(('\129\1'):rep(1e6)))"), HasSubstr("stack overflow"));
  EXPECT_THAT(Run(R"(cmsgpack.unpack(('\1'):rep(1e6)))"), HasSubstr("stack overflow"));
  EXPECT_THAT(Run("struct.unpack(('b'):rep(1e6), ('b'):rep(1e6))"), HasSubstr("stack overflow"));
}

TEST_F(LuaCodecs, OutputCountsAgainstTheMemoryCap) {
  lua_.Cap(4 * kMiB);
  Run("huge = ('x'):rep(100) for _ = 1, 15 do huge = {huge, huge, huge, {a = huge}} end");
  for (const char* code : {"cjson.encode(huge)", "cmsgpack.pack(huge)"}) {
    EXPECT_EQ(Run(code), "not enough memory");
    lua_gc(lua_.state(), LUA_GCCOLLECT, 0);
    EXPECT_LT(lua_gc(lua_.state(), LUA_GCCOUNT, 0), 200);
  }
}

TEST_F(LuaCodecs, AHeaderThatLiesReservesLittle) {
  lua_.Cap(4 * kMiB);
  EXPECT_THAT(Run(R"(cmsgpack.unpack(('\221\127\255\255\255\223\127\255\255\255'):rep(100)))"),
              HasSubstr("Missing bytes"));
}

// LuaJIT keeps its pointers in the spare bits of NaN.
TEST_F(LuaCodecs, NoBitPatternBecomesAnythingButANumber) {
  EXPECT_EQ(Run(R"(
    for second = 240, 255 do
      local bits = '\255' .. string.char(second) .. '\128\0\18\52\86\120'
      assert(type(cmsgpack.unpack('\203' .. bits)) == 'number')
      assert(type(struct.unpack('>d', bits)) == 'number')
      assert(type(struct.unpack('>f', bits)) == 'number')
    end
    return type(cjson.decode('-nan(0x5800012345678)')))"),
            "number");
}

TEST_F(LuaCodecs, DamagedInputGivesAnErrorOrASoundValue) {
  const std::string samples[] = {
      R"({"a":[1,-2.5e3,0x1f,true,null,{}],"b\n":"\ud83d\ude00\u00e9","c":[[-inf]]})",
      Run("return cmsgpack.pack{1, -200, 2 ^ 40, 0.1, 1.5, {a = ('x'):rep(40), [{}] = {true}}}"),
      ">!4bHi3I9<lfdxc2\n" + std::string(64, '\xf1'),
      "Bc0sbc0\n\2abcd\0\1e"s,
  };
  Random random(1);
  for (int round = 0; round < 4000; ++round) {
    std::string input = samples[round % 4];
    for (uint64_t edits = random.Below(3); edits > 0; --edits) {
      const char other = random.Below(2) == 0 ? input[random.Below(input.size())]
                                              : static_cast<char>(random.Next());
      input[random.Below(input.size())] = other;
    }
    if (random.Below(4) == 0) input.resize(random.Below(input.size()));
    ASSERT_EQ(Run(kDecodeAnything, input), "ok") << ::testing::PrintToString(input);
  }
}

}  // namespace
}  // namespace keybell
