#include "base/checksum.h"

#include <isa-l/crc64.h>

namespace keybell {

uint64_t Crc64(std::string_view bytes, uint64_t crc) {
  // The library complements the value at both ends, and Redis does not.
  return ~crc64_jones_refl(~crc, reinterpret_cast<const unsigned char*>(bytes.data()),
                           bytes.size());
}

}  // namespace keybell
