// Any bytes, read as a snapshot, give an error or sound values.

#include <cstddef>
#include <cstdint>
#include <tuple>

#include "support/rdb_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  keybell::RdbContents contents;
  std::ignore = contents.Read(keybell::ByteReader({reinterpret_cast<const char*>(data), size}));
  return 0;
}
