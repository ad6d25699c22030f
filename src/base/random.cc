#include "base/random.h"

#include <unistd.h>

#include "base/bytes.h"
#include "base/check.h"

namespace keybell {

void FillWithEntropy(std::span<char> bytes) {
  KB_CHECK(getentropy(bytes.data(), bytes.size()) == 0);
}

uint64_t EntropySeed() {
  char bytes[sizeof(uint64_t)];
  FillWithEntropy(bytes);
  return Load<uint64_t>(bytes);
}

}  // namespace keybell
