#include "cluster/bus/node_reply.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

namespace keybell::cluster {
namespace {

using ::testing::ElementsAre;
using enum NodeReply::Kind;

class NodeReplies : public ::testing::Test {
 protected:
  // Also checks that no part of it is taken for the whole.
  NodeReply Parse(std::string_view reply) {
    input_ = std::string(reply) + "+next\r\n";
    for (size_t size = 0; size < reply.size(); ++size) {
      const auto part = ParseNodeReply(reply.substr(0, size), items_);
      EXPECT_TRUE(part.ok() && !*part) << reply.substr(0, size);
    }
    const auto whole = ParseNodeReply(input_, items_);
    const NodeReply parsed = whole.ok() ? whole->value_or(NodeReply()) : NodeReply();
    EXPECT_EQ(parsed.size, reply.size());
    return parsed;
  }

  std::string input_;
  std::vector<std::string_view> items_;
};

TEST_F(NodeReplies, AreTakenOnlyWhenWhole) {
  EXPECT_EQ(Parse("+OK\r\n").text, "OK");
  EXPECT_EQ(Parse("-BUSY now\r\n").status().message(), "BUSY now");
  EXPECT_EQ(Parse(":-12\r\n").integer, -12);
  EXPECT_EQ(Parse("$4\r\na\r\nb\r\n").text, "a\r\nb");
  EXPECT_EQ(Parse("$-1\r\n").kind, kNull);
  EXPECT_EQ(Parse("*0\r\n").kind, kArray);
  const NodeReply push = Parse(">3\r\n:7\r\n$1\r\nc\r\n$0\r\n\r\n");
  EXPECT_EQ(push.kind, kPush);
  EXPECT_THAT(std::vector(push.items.begin(), push.items.end()), ElementsAre("7", "c", ""));
}

TEST_F(NodeReplies, WhatIsNoReplyIsAnError) {
  const std::string endless(100'000, '+');
  for (const std::string_view input : std::vector<std::string_view>{
           "HTTP/1.1 400", ":x\r\n", "$1\r\nabc\r\n", "*1\r\n*0\r\n", endless}) {
    EXPECT_FALSE(ParseNodeReply(input, items_).ok()) << input.substr(0, 20);
  }
}

TEST_F(NodeReplies, ALengthAloneClaimsNothing) {
  for (const char* input : {"$9223372036854775807\r\nx", "*9223372036854775807\r\n:1\r\n"}) {
    const auto parsed = ParseNodeReply(input, items_);
    EXPECT_TRUE(parsed.ok() && !*parsed);
  }
}

}  // namespace
}  // namespace keybell::cluster
