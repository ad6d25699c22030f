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

uint64_t Keyed(std::string_view bytes) {
  return XXH3_64bits_withSecret(bytes.data(), bytes.size(), kSecret.bytes, sizeof(kSecret.bytes));
}

// Apart, so that short keys do not save the registers that this needs.
[[gnu::noinline, gnu::flatten]] uint64_t KeyedLong(std::string_view bytes) { return Keyed(bytes); }

}  // namespace

[[gnu::flatten]] uint64_t HashBytes(std::string_view bytes) {
  return bytes.size() <= 16 ? Keyed(bytes) : KeyedLong(bytes);
}

}  // namespace keybell
