#pragma once

#include <cstdint>
#include <string_view>

namespace keybell {

// Redis's CRC-64. Pass the last result as `crc` to go on from it.
uint64_t Crc64(std::string_view bytes, uint64_t crc = 0);

}  // namespace keybell
