#include <gmock/gmock.h>

#include <cmath>
#include <string>

#include "base/bytes.h"
#include "base/numbers.h"
#include "base/random.h"
#include "base/text.h"

namespace keybell {
namespace {

using testing::ElementsAre;
using testing::Optional;

TEST(Numbers, IntegersParseOnlyInTheirCanonicalForm) {
  EXPECT_EQ(ParseInteger("0"), 0);
  EXPECT_EQ(ParseInteger("9223372036854775807"), INT64_MAX);
  EXPECT_EQ(ParseInteger("-9223372036854775808"), INT64_MIN);
  for (const char* bad : {"", "-", "-0", "+1", "01", " 1", "1 ", "1.0", "9223372036854775808",
                          "-9223372036854775809", "18446744073709551617"}) {
    EXPECT_EQ(ParseInteger(bad), std::nullopt) << bad;
  }
}

TEST(Numbers, IntegersOfEveryLengthAreWritten) {
  const auto check = [](int64_t number) {
    ASSERT_EQ(NumberText(number).view(), std::to_string(number));
  };
  check(INT64_MIN);
  check(INT64_MAX);
  // Every half of a group of eight digits, in both places.
  for (int64_t half = 0; half < 10'000; ++half) check(half * 10'001);
  for (uint64_t power = 1; power < INT64_MAX; power *= 10) {
    const auto number = static_cast<int64_t>(power);
    for (const int64_t near : {number - 1, number, -number}) check(near);
  }
  Random random(1);
  for (int i = 0; i < 10'000; ++i) check(static_cast<int64_t>(random.Next()) >> i % 64);
}

TEST(Numbers, DoublesTakeInfinityButNotOverflow) {
  EXPECT_EQ(ParseDouble("+inf"), INFINITY);
  EXPECT_EQ(ParseDouble("-.5e1"), -5);
  for (const char* bad : {"", "nan", "1e999", "1e-999", " 1", "1 ", "1x"}) {
    EXPECT_EQ(ParseDouble(bad), std::nullopt) << bad;
  }
}

TEST(Numbers, DoublesReadBackExactly) {
  Random random(1);
  for (int i = 0; i < 20000; ++i) {
    const auto value = std::bit_cast<double>(random.Next());
    if (std::isnan(value)) continue;
    ASSERT_EQ(ParseDouble(NumberText(value)), value);
  }
  EXPECT_EQ(NumberText(1e15).view(), "1000000000000000");
  EXPECT_EQ(NumberText(1e-7).view(), "1e-7");
  EXPECT_EQ(FormatFixed(10.5L + 0.1L), "10.6");
  EXPECT_EQ(FormatFixed(5000.0L), "5000");
}

TEST(Bytes, ShortTextsCopyAndCompareAtEverySize) {
  const std::string text = "abcdefghijklmnopqrstuvwxyz";
  for (size_t size = 0; size <= text.size(); ++size) {
    const std::string original = text.substr(0, size);
    std::string copy(size, '-');
    CopyTo(copy.data(), original);
    ASSERT_EQ(copy, original);
    EXPECT_TRUE(SameBytes(copy, original));
    for (char& c : copy) {
      const char kept = std::exchange(c, '-');
      EXPECT_FALSE(SameBytes(copy, original));
      c = kept;
    }
  }
}

TEST(Text, OnlyTheStartOfALongTextIsQuotedForAMessage) {
  const std::string start(100, 'a');
  EXPECT_EQ(QuoteStart(start), Quote(start));
  EXPECT_EQ(QuoteStart(start + "b"), Quote(start) + "...");
}

TEST(Text, WordsSplitAtSpacesOutsideQuotes) {
  EXPECT_THAT(SplitWords(" set\t\"a b\\x41\\n\" 'it\\'s \\n' \"\""),
              Optional(ElementsAre("set", "a bA\n", "it's \\n", "")));
  EXPECT_EQ(SplitWords("\"open"), std::nullopt);
  EXPECT_EQ(SplitWords("\"closed\"early"), std::nullopt);
}

TEST(Text, EveryByteSurvivesQuoting) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  EXPECT_THAT(SplitWords(Quote(bytes)), Optional(ElementsAre(bytes)));
}

}  // namespace
}  // namespace keybell
