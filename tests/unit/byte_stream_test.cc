#include "net/byte_stream.h"

#include <gtest/gtest.h>

#include "base/bytes.h"

namespace keybell {
namespace {

TEST(ByteStream, NeverWaitsForBytesThatTlsMayHoldAlready) {
  // The longest record that TLS allows, with its header.
  constexpr size_t kRecord = 18 * kKiB + 5;
  for (size_t expected = 0; expected < 2 * kMiB; ++expected) {
    const size_t sure_to_come = expected > kRecord ? expected - kRecord : 1;
    ASSERT_LE(ByteStream::LowMarkFor(expected), sure_to_come) << expected;
  }
}

TEST(ByteStream, TakesALargeArgumentInLargePartsThatASocketCanHold) {
  EXPECT_EQ(ByteStream::LowMarkFor(kMiB), 512 * kKiB);
  EXPECT_EQ(ByteStream::LowMarkFor(512 * kMiB), 512 * kKiB);
}

}  // namespace
}  // namespace keybell
