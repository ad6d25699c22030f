#include <gmock/gmock.h>

#include <algorithm>
#include <list>
#include <string>
#include <vector>

#include "base/glob.h"
#include "base/memory.h"
#include "base/random.h"
#include "events/pattern_index.h"

namespace keybell {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using Texts = std::vector<std::string>;

bool Matches(std::string_view pattern, std::string_view subject) {
  const Result<Glob> glob = Glob::Compile(pattern);
  KB_CHECK(glob.ok());
  return glob->Matches(subject);
}

std::string Repeat(std::string_view text, size_t times) {
  std::string repeated;
  while (times-- > 0) repeated += text;
  return repeated;
}

// A pattern that is built from pieces of known meaning, so that it is matched without parsing.
class ModelPattern {
 public:
  struct Piece {
    std::string_view text;
    std::string_view takes;
  };
  static constexpr Piece kStar = {"*", "abc"};
  static constexpr Piece kA = {"a", "a"};
  static constexpr Piece kB = {"b", "b"};
  static constexpr Piece kAny = {"?", "abc"};

  static ModelPattern Draw(Random& random) {
    static constexpr Piece kPieces[] = {kStar,
                                        kStar,
                                        kStar,
                                        kA,
                                        kA,
                                        kA,
                                        kB,
                                        {"c", "c"},
                                        {"\\a", "a"},
                                        {"[b]", "b"},
                                        kAny,
                                        {"[^a]", "bc"},
                                        {"[b-a]", "ab"},
                                        kB};
    ModelPattern pattern;
    for (size_t left = random.Below(8); left > 0; --left) {
      pattern.Add(kPieces[random.Below(std::size(kPieces))]);
    }
    return pattern;
  }

  // Long runs that nearly match everywhere in a subject that is mostly "a".
  static ModelPattern DrawRepetitive(Random& random) {
    ModelPattern pattern;
    for (size_t runs = 1 + random.Below(2); runs > 0; --runs) {
      pattern.Add(kStar);
      const bool with_sets = random.Below(2) == 0;
      const size_t size = 3 + random.Below(140);
      const size_t odd_one = random.Below(size);
      for (size_t i = 0; i < size; ++i) {
        const Piece& usual = with_sets && random.Below(8) == 0 ? kAny : kA;
        pattern.Add(i == odd_one ? kB : usual);
      }
    }
    pattern.Add(kStar);
    return pattern;
  }

  const std::string& text() const { return text_; }

  // By the rule for channels: the empty one matches only the empty pattern.
  bool Matches(std::string_view subject) const {
    if (subject.empty()) return pieces_.empty();
    std::string reached(subject.size() + 1, false);
    reached[0] = true;
    for (const Piece& piece : pieces_) {
      const bool star = piece.text == kStar.text;
      std::string next(reached.size(), false);
      size_t at = reached.find(true);
      if (at == std::string::npos) return false;
      for (; at <= subject.size(); ++at) {
        if (star) {
          next[at] = true;
        } else if (reached[at] && at < subject.size()) {
          next[at + 1] = piece.takes.find(subject[at]) != std::string_view::npos;
        }
      }
      reached = next;
    }
    return reached.back();
  }

 private:
  void Add(const Piece& piece) {
    pieces_.push_back(piece);
    text_ += piece.text;
  }

  std::vector<Piece> pieces_;
  std::string text_;
};

std::string DrawSubject(Random& random) {
  std::string subject(random.Below(10), 'a');
  for (char& byte : subject) byte = "aabbc"[random.Below(5)];
  return subject;
}

std::string DrawRepetitiveSubject(Random& random) {
  std::string subject(100 + random.Below(400), 'a');
  for (int i = 0; i < 3; ++i) subject[random.Below(subject.size())] = "bbc"[i];
  return subject;
}

// The expectations are what KEYS gave on Redis 8.8.
TEST(Glob, SpeaksRedisDialect) {
  const Texts keys = {"",  "!", "*",  "-",  "[",   "\\", "]",    "^",    "_",       "a",
                      "b", "c", "ab", "a]", "a\\", "z",  "\x80", "\xff", "\xc3\xa9"};
  const Texts one_byte = {"!", "*", "-", "[", "\\", "]",    "^",
                          "_", "a", "b", "c", "z",  "\x80", "\xff"};
  const std::vector<std::pair<std::string, Texts>> cases = {
      {"", {""}},
      {"*", keys},
      {"**", Texts(keys.begin() + 1, keys.end())},
      {"??", {"ab", "a]", "a\\", "\xc3\xa9"}},
      {"a*", {"a", "ab", "a]", "a\\"}},
      {"*a*", {"a", "ab", "a]", "a\\"}},
      {"*]", {"]", "a]"}},
      {"\\*", {"*"}},
      {"\\a", {"a"}},
      {"\\", {"\\"}},
      {"a\\", {"a\\"}},
      {"[ab]", {"a", "b"}},
      {"[c-a]", {"a", "b", "c"}},
      {"[!a]", {"!", "a"}},
      {"[a^]", {"^", "a"}},
      {"[]", {}},
      {"[]a]", {}},
      {"[^]", one_byte},
      {"[", {}},
      {"[^", one_byte},
      {"[ab", {"a", "b"}},
      {"[a*", {"*", "a"}},
      {"[a-", {"-", "a"}},
      {"[\\", {"\\"}},
      {"[a-]", {"]", "^", "_", "a"}},
      {"[-a]", {"-", "a"}},
      {"[\\]]", {"]"}},
      {"[\\a-c]", {"-", "a", "c"}},
      {"[[-\\]", {"[", "\\"}},
      {"[\x80-\xff]", {"\x80", "\xff"}},
      {"[a-\xff]", {"!", "*", "-", "[", "\\", "]", "^", "_", "a", "\xff"}},
      {"[\x7f-\x80]", one_byte},
      {std::string("[^\0-\x7f]", 6), {"\x80", "\xff"}},
  };
  for (const auto& [pattern, expected] : cases) {
    Texts matched;
    for (const std::string& key : keys) {
      if (Matches(pattern, key)) matched.push_back(key);
    }
    EXPECT_EQ(matched, expected) << pattern;
  }
}

TEST(Glob, OnlyALoneStarMatchesEverything) {
  EXPECT_TRUE(Glob::Compile("*")->matches_everything());
  EXPECT_FALSE(Glob::Compile("**")->matches_everything());
}

TEST(Glob, AgreesWithAPlainMatcher) {
  Random random(1);
  for (int round = 0; round < 10000; ++round) {
    const bool repetitive = round % 50 == 0;
    const auto pattern =
        repetitive ? ModelPattern::DrawRepetitive(random) : ModelPattern::Draw(random);
    const std::string subject = repetitive ? DrawRepetitiveSubject(random) : DrawSubject(random);
    ASSERT_EQ(Matches(pattern.text(), subject), pattern.text() == "*" || pattern.Matches(subject))
        << pattern.text() << " on " << subject;
  }
}

TEST(Glob, MatchesWhereBacktrackingWouldNotFinish) {
  const std::string subject(200000, 'a');
  for (const std::string& pattern :
       {Repeat("*a", 50000) + "*ba*", Repeat("*?", 50000) + "*ba*",
        "*" + Repeat("a", 100000) + "ba*", "*" + Repeat("a?", 511) + "ba*"}) {
    EXPECT_FALSE(Matches(pattern, subject));
    EXPECT_TRUE(Matches(pattern, subject + "ba"));
  }
}

TEST(Glob, RefusesWhatIsPastItsLimitsByName) {
  EXPECT_TRUE(Glob::Compile(std::string(131072, 'a')).ok());
  EXPECT_EQ(Glob::Compile(std::string(131073, 'a')).message(),
            "ERR pattern is longer than the limit of 131072 bytes");
  const std::string run(1025, '?');
  EXPECT_THAT(std::string(Glob::Compile("*" + run + "*").message()), HasSubstr("limit of 1024"));
  EXPECT_TRUE(Matches(run + "*" + run, std::string(2050, 'a')));
}

// Each pattern's value is its own text.
class Patterns : public testing::Test {
 protected:
  void Insert(const std::string& pattern) {
    std::string& text = texts_.emplace_back(pattern);
    ASSERT_TRUE(index_.Insert(text, &text).ok());
  }

  void Erase(const std::string& pattern) {
    const auto text = std::ranges::find(texts_, pattern);
    ASSERT_TRUE(index_.Erase(*text, &*text));
    ASSERT_FALSE(index_.Erase(*text, &*text));
    texts_.erase(text);
  }

  Texts Matching(std::string_view channel) {
    Texts matched;
    index_.ForEachMatch(channel, [&](const std::string& text) { matched.push_back(text); });
    return matched;
  }

  void CompareWithModel(int steps, size_t most_patterns, ModelPattern (*draw_pattern)(Random&),
                        std::string (*draw_channel)(Random&)) {
    Random random(most_patterns);
    std::vector<ModelPattern> live;
    for (int step = 0; step < steps; ++step) {
      if (const size_t chosen = random.Below(most_patterns); chosen < live.size()) {
        Erase(live[chosen].text());
        live.erase(live.begin() + chosen);
      } else {
        Insert(live.emplace_back(draw_pattern(random)).text());
      }
      const std::string channel = draw_channel(random);
      Texts expected;
      for (const ModelPattern& pattern : live) {
        if (pattern.Matches(channel)) expected.push_back(pattern.text());
      }
      const Texts matched = Matching(channel);
      ASSERT_TRUE(std::ranges::is_permutation(matched, expected))
          << channel << " matched " << testing::PrintToString(matched) << ", not "
          << testing::PrintToString(expected);
      ASSERT_EQ(Matching(channel), matched);
      ASSERT_EQ(index_.empty(), live.empty());
    }
    for (const ModelPattern& pattern : live) Erase(pattern.text());
    EXPECT_TRUE(index_.empty());
  }

  PatternIndex<std::string> index_;
  std::list<std::string> texts_;
};

TEST_F(Patterns, EachMatchesOnceHoweverItIsSpelledOrOftenItFits) {
  for (const char* pattern : {"a*", "a**", "\\a*", "[a]*", "*a*", "*a*a*", "*b*"}) Insert(pattern);
  EXPECT_THAT(Matching("aaaa"), UnorderedElementsAre("a*", "a**", "\\a*", "[a]*", "*a*", "*a*a*"));
  Erase("a**");
  EXPECT_THAT(Matching("a"), UnorderedElementsAre("a*", "\\a*", "[a]*", "*a*"));
}

TEST_F(Patterns, OnlyTheEmptyOneMatchesTheEmptyChannel) {
  for (const char* pattern : {"", "*", "**"}) Insert(pattern);
  EXPECT_THAT(Matching(""), ElementsAre(""));
}

TEST_F(Patterns, TakeEveryByte) {
  for (int byte = 255; byte >= 0; --byte)
    Insert(std::string("*\\") + static_cast<char>(byte) + "*");
  EXPECT_THAT(Matching(std::string("\0\xff", 2)),
              UnorderedElementsAre(std::string("*\\\0*", 4), "*\\\xff*"));
}

TEST_F(Patterns, OneThatIsRefusedLeavesNothing) {
  std::string pattern(Glob::kMaxSize + 1, 'a');
  EXPECT_THAT(std::string(index_.Insert(pattern, &pattern).message()), HasSubstr("limit"));
  EXPECT_TRUE(index_.empty());
  EXPECT_FALSE(index_.Erase(pattern, &pattern));
}

TEST_F(Patterns, AgreeWithAPlainMatcher) {
  CompareWithModel(3000, 8, ModelPattern::Draw, DrawSubject);
  CompareWithModel(1500, 200, ModelPattern::Draw, DrawSubject);
}

TEST_F(Patterns, AgreeWithAPlainMatcherOnRepetitiveChannels) {
  CompareWithModel(150, 6, ModelPattern::DrawRepetitive, DrawRepetitiveSubject);
}

TEST_F(Patterns, LongOnesNeitherRecurseNorBacktrack) {
  const std::string stars = Repeat("*a", 60000) + "*b*";
  const std::string long_run = "*" + Repeat("a", 100000) + "ba*";
  Insert(stars);
  Insert(long_run);
  const std::string channel(200000, 'a');
  EXPECT_THAT(Matching(channel), IsEmpty());
  EXPECT_EQ(Matching(channel + "ba").size(), 2);
  Erase(stars);
  EXPECT_EQ(Matching(channel + "ba").size(), 1);
  Insert(stars);
}

TEST_F(Patterns, ErasingGivesTheMemoryBack) {
  Insert("__keyspace@*__:tenant:*");
  const size_t before = UsedMemory();
  Texts patterns;
  for (int i = 0; i < 2000; ++i) {
    for (const char* shape : {"__keyspace@*__:tenant{}:*", "*:{}", "?{}*[0-9]*x"}) {
      Insert(patterns.emplace_back(fmt::format(fmt::runtime(shape), i)));
    }
  }
  EXPECT_THAT(Matching("__keyspace@0__:tenant1234:77"),
              UnorderedElementsAre("__keyspace@*__:tenant1234:*", "*:77"));
  const size_t grown = UsedMemory() - before;
  for (const std::string& pattern : std::exchange(patterns, {})) Erase(pattern);
  EXPECT_LT(UsedMemory(), before + grown / 10);
}

}  // namespace
}  // namespace keybell
