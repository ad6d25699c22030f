#include "script/sha1.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>

#include "base/check.h"

namespace keybell {

std::string Sha1Hex(std::string_view bytes) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
  KB_CHECK(SHA1(data, bytes.size(), digest.data()) != nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace keybell
