// Any payload for RESTORE gives an error or a sound value. The input is one without its checksum.

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/checksum.h"
#include "support/rdb_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string payload(reinterpret_cast<const char*>(data), size);
  const uint64_t checksum = keybell::Crc64(payload);
  payload.append(reinterpret_cast<const char*>(&checksum), sizeof(checksum));
  if (auto value = keybell::ReadPayload(payload); value.ok()) keybell::CheckSound(*value);
  return 0;
}
