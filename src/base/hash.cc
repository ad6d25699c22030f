#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/random.h"

namespace keybell {
namespace {

struct Secret {
  Secret() { FillWithEntropy(bytes); }
  alignas(64) char bytes[XXH3_SECRET_DEFAULT_SIZE];
};

// Ready before any other static object can hash.
[[gnu::init_priority(101)]] const Secret kSecret;

}  // namespace

[[gnu::flatten]] uint64_t HashBytes(std::string_view bytes) {
  return XXH3_64bits_withSecret(bytes.data(), bytes.size(), kSecret.bytes, sizeof(kSecret.bytes));
}

}  // namespace keybell
