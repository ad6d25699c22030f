#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <string>

#include "base/memory.h"
#include "base/random.h"
#include "resp/input_buffer.h"
#include "resp/reply.h"
#include "resp/request_outline.h"
#include "resp/request_parser.h"

namespace keybell {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using Outcome = RequestParser::Outcome;

// What a connection makes of `input` when it arrives `piece` bytes at a time: each request's words
// joined by commas, and then why it stopped, if it did.
std::vector<std::string> Parse(std::string_view input, size_t piece = SIZE_MAX,
                               bool authenticated = true) {
  InputBuffer buffer;
  RequestParser parser(buffer);
  std::vector<std::string> requests;
  while (!input.empty()) {
    parser.AnnounceAwaited();
    const std::span<char> room = buffer.Reserve();
    const std::string_view arrived = input.substr(0, std::min(piece, room.size()));
    CopyTo(room.data(), arrived);
    buffer.Commit(arrived.size());
    input.remove_prefix(arrived.size());
    while (!buffer.empty()) {
      RequestWords out;
      const auto [outcome, size] = parser.Parse(buffer.view(), {512 * kMiB, authenticated}, out);
      if (outcome == Outcome::kIncomplete) break;
      std::string& request = requests.emplace_back();
      if (outcome != Outcome::kComplete) {
        request = outcome == Outcome::kHttp ? "HTTP" : parser.error();
        return requests;
      }
      for (const std::string_view word : out.words) request.append(word).append(",");
      buffer.Consume(size);
    }
  }
  return requests;
}

std::string Drain(OutputQueue& queue, size_t most = SIZE_MAX) {
  std::string bytes;
  for (std::string_view piece; bytes.size() < most && queue.Peek({&piece, 1}) == 1;) {
    piece = piece.substr(0, most - bytes.size());
    bytes += piece;
    queue.Consume(piece.size());
  }
  return bytes;
}

TEST(RequestParser, ReadsLargeArgumentsHoweverTheBytesArrive) {
  constexpr size_t kEdge = InputBuffer::kSmallestDiverted;
  std::string input;
  std::vector<std::string> expected;
  for (const auto& sizes : std::vector<std::vector<size_t>>{
           {3, kEdge}, {3, kEdge}, {4}, {kEdge - 1, 3 * kEdge, 0, kEdge + 1, 5}, {kEdge}}) {
    input += "*" + std::to_string(sizes.size()) + "\r\n";
    expected.emplace_back();
    for (const size_t size : sizes) {
      std::string word;
      while (word.size() < size) word += std::to_string(input.size() + word.size());
      word.resize(size);
      input += "$" + std::to_string(size) + "\r\n" + word + "\r\n";
      expected.back() += word + ",";
    }
  }
  for (const size_t piece : {size_t{7}, size_t{4096}, size_t{50'001}, SIZE_MAX}) {
    EXPECT_TRUE(Parse(input, piece) == expected) << piece;
  }
}

TEST(RequestOutline, HoldsForACopyAndEndsWhereWholeArraysDo) {
  const std::string whole = "*2\r\n$3\r\nGET\r\n$0\r\n\r\n*0\r\n*1\r\n$4\r\nPING\r\n";
  for (const char* rest : {"", "*1\r\n$4\r\nPI", "PING\r\n*1\r\n$4\r\nPING\r\n", "*1\r\n:1\r\n"}) {
    RequestWords words;
    BufferVector<uint32_t> marks;
    RequestOutline::Draw(whole + rest, words, marks);
    RequestOutline outline;
    outline.Assign(marks);
    words.Clear();
    std::string_view input = whole;
    while (!outline.empty()) input.remove_prefix(outline.Take(input, words));
    EXPECT_THAT(words.words, ElementsAre("GET", "", "PING"));
    EXPECT_EQ(input, "");
  }
}

TEST(OutputQueue, KeepsWhatIsLentThroughAnOverflowAndAMove) {
  OutputQueue queue;
  queue.set_limit(100'000);
  queue.Append(std::string(50'000, 'a'));
  std::array<std::string_view, 8> pieces;
  const size_t count = queue.Lend(pieces, 40'000);
  for (int i = 0; i < 1000; ++i) Reply(queue, Protocol::kResp2).Bulk(std::string(10'000, 'b'));
  EXPECT_TRUE(queue.overflowed());

  OutputQueue heir(std::move(queue));
  EXPECT_LT(heir.memory(), kMiB);
  std::string lent;
  for (size_t i = 0; i < count; ++i) lent += pieces[i];
  EXPECT_TRUE(lent == std::string(40'000, 'a'));
  heir.Consume(39'999);
  EXPECT_TRUE(heir.has_lent());
  heir.Consume(1);
  EXPECT_FALSE(heir.has_lent());
}

TEST(OutputQueue, KeepsSharedBlocksInOrderAndLetsGoOfThemOnceSent) {
  constexpr size_t kSize = SharedBlock::kSmallest;
  const SharedBlock block(static_cast<char*>(AllocateBuffer(kSize)));
  std::fill_n(block.data(), kSize, 's');
  OutputQueue queue;
  std::string model;
  for (const size_t gap : {0, 0, 3, 1000, 300'000}) {
    queue.Append(block, {block.data() + 1, kSize - 1});
    queue.Append(std::string(gap, 'c'));
    model += std::string(kSize - 1, 's') + std::string(gap, 'c');
    EXPECT_TRUE(Drain(queue, 5000) == model.substr(0, 5000));
    model.erase(0, 5000);
    EXPECT_EQ(queue.size(), model.size());
  }
  queue.DropLast(300'010);
  queue.Append("after a cut");
  model.replace(model.size() - 300'010, std::string::npos, "after a cut");
  EXPECT_EQ(std::count(block.data(), block.data() + kSize, 's'), kSize);
  EXPECT_TRUE(block.has_other_holders());
  EXPECT_GE(queue.shared_memory(), 3 * kSize);
  EXPECT_TRUE(Drain(queue) == model);
  EXPECT_FALSE(block.has_other_holders());
  EXPECT_EQ(queue.shared_memory(), 0);

  queue.set_limit(kSize - 1);
  queue.Append(block, {block.data(), kSize});
  EXPECT_TRUE(queue.overflowed());
}

TEST(RequestParser, ReadsTheSameHoweverTheBytesArrive) {
  const std::string long_value(20000, 'v');
  const std::string input =
      "*2\r\n$3\r\nGET\r\n$4\r\n\r\n\0*\r\n*0\r\n*-1\r\nset \"a b\" c\r\n\n"s +
      "*3\r\n$0\r\n\r\n$20000\r\n" + long_value + "\r\n$10\r\n0123456789\r\n";
  for (const size_t piece : {1, 2, 3, 7, 1000, 100000}) {
    EXPECT_THAT(Parse(input, piece), ElementsAre("GET,\r\n\0*,"s, "", "", "set,a b,c,", "",
                                                 "," + long_value + ",0123456789,"));
  }
}

TEST(RequestParser, NamesWhatIsMalformed) {
  const std::string endless(70000, '1');
  const std::pair<std::string, std::string> cases[] = {
      {"*x\r\n", "invalid multibulk length"},
      {"*01\r\n", "invalid multibulk length"},
      {"*3000000000\r\n", "invalid multibulk length"},
      {"*1\r\n+OK\r\n", "expected '$', got '+'"},
      {"*1\r\n$-1\r\n", "invalid bulk length"},
      {"*1\r\n$\r\n", "invalid bulk length"},
      {"*1\r\n$536870913\r\n", "invalid bulk length"},
      {"get \"k\r\n", "unbalanced quotes in request"},
      {endless, "too big inline request"},
      {"*" + endless, "too big mbulk count string"},
      {"*1\r\n$" + endless, "too big bulk count string"},
  };
  for (const auto& [input, cause] : cases) {
    EXPECT_THAT(Parse("PING\r\n" + input), ElementsAre("PING,", cause));
    EXPECT_THAT(Parse(input, input.size() < 100 ? 1 : 5000), ElementsAre(cause));
  }
}

TEST(RequestParser, HoldsStrangersToSmallRequests) {
  EXPECT_THAT(Parse("*11\r\n", 1, false), ElementsAre("unauthenticated multibulk length"));
  EXPECT_THAT(Parse("*1\r\n$16385\r\n", 1, false), ElementsAre("unauthenticated bulk length"));
}

TEST(RequestParser, KnowsHttpByItsFirstLine) {
  for (const char* line : {"GET / HTTP/1.1\r\n", "DEL /key HTTP/1.0\n", "POST /a'b HTTP/1.1\r\n",
                           "PRI * HTTP/2.0\r\n", "GET http://a/ HTTP/1.1\r\n", "host: a\r\n"}) {
    EXPECT_THAT(Parse(line), ElementsAre("HTTP")) << line;
  }
  EXPECT_THAT(Parse("SET protocol HTTP/1.1\r\nGET HTTP/1.1\r\n"),
              ElementsAre("SET,protocol,HTTP/1.1,", "GET,HTTP/1.1,"));
}

TEST(OutputQueue, AgreesWithAString) {
  Random random(1);
  OutputQueue queue;
  std::string model;
  for (int step = 0; step < 600; ++step) {
    const size_t size = random.Below(uint64_t{1} << random.Below(20));
    const std::string bytes(size, static_cast<char>(step));
    switch (random.Below(5)) {
      case 0:
        queue.Append(bytes);
        model += bytes;
        break;
      case 1:
        queue.Commit(CopyTo(queue.Reserve(size + 10), bytes));
        model += bytes;
        break;
      case 2:
        queue.DropLast(size);
        model.resize(model.size() - std::min(size, model.size()));
        break;
      default:
        ASSERT_TRUE(Drain(queue, size) == model.substr(0, size));
        model.erase(0, size);
    }
    ASSERT_EQ(queue.size(), model.size());
  }
}

TEST(OutputQueue, StopsGrowingAtItsLimitAndSaysSo) {
  OutputQueue queue;
  queue.set_limit(kMiB);
  const std::string bytes(kMiB, 'x');
  queue.Append(bytes);
  EXPECT_FALSE(queue.overflowed());
  for (int i = 0; i < 50; ++i) Reply(queue, Protocol::kResp2).Bulk(bytes);
  EXPECT_TRUE(queue.overflowed());
  EXPECT_LT(queue.memory(), 2 * kMiB);
}

TEST(Reply, TextCannotEndALineEarly) {
  OutputQueue queue;
  Reply(queue, Protocol::kResp2).Error("ERR a\r\n+OK");
  EXPECT_EQ(Drain(queue), "-ERR a  +OK\r\n");
}

}  // namespace
}  // namespace keybell
