// Any bytes give each of Lua's decoders an error, or a value that survives a round trip.

#include <cstddef>
#include <cstdint>

#include "base/check.h"
#include "support/bare_lua.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static keybell::BareLua lua;
  KB_CHECK(lua.Run(keybell::kDecodeAnything, {reinterpret_cast<const char*>(data), size}) == "ok");
  return 0;
}
