// Any bytes give each of Lua's decoders an error, or a value that survives a round trip.

#include <gtest/gtest.h>

#include "support/bare_lua.h"
#include "support/target.h"

namespace keybell {
namespace {

struct LuaCodecsTarget final : FuzzTarget {
  void Check(std::string_view input) override { EXPECT_EQ(lua.Run(kDecodeAnything, input), "ok"); }

  BareLua lua;
};

const bool kAdded = AddTarget<LuaCodecsTarget>("lua_codecs", 2000);

}  // namespace
}  // namespace keybell
