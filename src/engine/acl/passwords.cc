#include "engine/acl/passwords.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
#include <vector>

#include "base/check.h"

namespace keybell {
namespace {

constexpr std::string_view kDigits = "0123456789abcdef";

std::string ToHex(std::span<const unsigned char> bytes) {
  std::string hex(2 * bytes.size(), '0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    hex[2 * i] = kDigits[bytes[i] >> 4];
    hex[2 * i + 1] = kDigits[bytes[i] & 15];
  }
  return hex;
}

}  // namespace

std::string HashPassword(std::string_view password) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  // Looking the algorithm up takes longer than running it.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  const bool hashed =
      EVP_Digest(password.data(), password.size(), digest.data(), nullptr, algorithm, nullptr) == 1;
  KB_CHECK(hashed);
  return ToHex(digest);
}

bool IsPasswordHash(std::string_view text) {
  return text.size() == size_t{2} * SHA256_DIGEST_LENGTH &&
         text.find_first_not_of(kDigits) == std::string_view::npos;
}

bool MatchesAnyHash(std::string_view password, std::span<const std::string> hashes) {
  const std::string given = HashPassword(password);
  bool matches = false;
  for (const std::string& hash : hashes) {
    matches |= CRYPTO_memcmp(given.data(), hash.data(), given.size()) == 0;
  }
  return matches;
}

Result<std::string> RandomPassword(size_t digits) {
  std::vector<unsigned char> bytes((digits + 1) / 2);
  if (RAND_bytes(bytes.data(), static_cast<int>(bytes.size())) != 1) {
    return Error("ERR The system has no secure random numbers to give");
  }
  return ToHex(bytes).substr(0, digits);
}

}  // namespace keybell
