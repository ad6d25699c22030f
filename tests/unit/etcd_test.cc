#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <deque>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cluster/etcd/messages.h"
#include "cluster/etcd/mirror.h"
#include "cluster/etcd/response_reader.h"
#include "cluster/etcd/url.h"
#include "cluster/etcd/waiting_line.h"

namespace keybell::cluster::etcd {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using enum Answer::Outcome;

std::string Urls(std::string_view text) {
  const auto urls = ParseUrls(text);
  if (!urls.ok()) return std::string(urls.message());
  std::string formatted;
  for (const Url& url : *urls) formatted += url.Format() + ";";
  return formatted;
}

TEST(EtcdUrls, AreReadAsPeopleWriteThem) {
  EXPECT_EQ(Urls("http://one HTTP://10.0.0.2:80/, http://[::1],http://[::1]:9"),
            "http://one:2379;http://10.0.0.2:80;http://[::1]:2379;http://[::1]:9;");
  EXPECT_EQ(Urls("https://etcd-0.example"), "https://etcd-0.example:2379;");
}

TEST(EtcdUrls, AreRefusedWithTheCause) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"one:2379", "must start with"},
      {"http://", "no valid host"},
      {"http://a\r\nb", "no valid host"},
      {"http://[::1", "brackets"},
      {"http://::1", "brackets"},
      {"http://[one]", "no IPv6 address"},
      {"http://[::1]9", "no valid port"},
      {"http://a:", "no valid port"},
      {"http://a:65536", "no valid port"},
      {"http://a/v3", "no path"},
      {"http://a https://b", "all http or all https"}};
  for (const auto& [text, cause] : cases) EXPECT_THAT(Urls(text), HasSubstr(cause)) << text;
  EXPECT_THAT(Urls("root:two words@a"), Not(HasSubstr("two")));

  std::string many;
  for (size_t i = 0; i <= kMaxUrls; ++i) many += "http://a ";
  EXPECT_THAT(Urls(many), HasSubstr("at most"));
}

constexpr std::string_view kChunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

TEST(EtcdResponses, GiveTheSameLinesHoweverTheyAreCut) {
  const std::string bytes =
      std::string(kChunked) + "6\r\none\ntw\r\n8\r\no\nthree\n\r\n0\r\nTrailer-Field: x\r\n\r\n";
  for (size_t step = 1; step <= bytes.size(); ++step) {
    ResponseReader reader;
    std::vector<std::string> lines;
    for (size_t at = 0; at < bytes.size(); at += step) {
      EXPECT_FALSE(reader.complete());
      ASSERT_EQ(reader.Feed(std::string_view(bytes).substr(at, step)).message(), "");
      while (auto line = reader.TakeLine()) lines.push_back(*line);
    }
    EXPECT_THAT(lines, ElementsAre("one", "two", "three"));
    EXPECT_TRUE(reader.complete());
  }
}

TEST(EtcdResponses, EndWithTheInputOnlyIfTheyHaveNoLength) {
  ResponseReader open_ended;
  ASSERT_TRUE(open_ended.Feed("HTTP/1.0 400 Bad Request\r\n\r\nwhy").ok());
  EXPECT_TRUE(open_ended.EndInput());
  EXPECT_EQ(open_ended.body(), "why");
  EXPECT_FALSE(open_ended.keeps_connection());

  ResponseReader cut_short;
  EXPECT_FALSE(cut_short.EndInput());
  ASSERT_TRUE(cut_short.Feed("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{}").ok());
  EXPECT_FALSE(cut_short.EndInput());
}

TEST(EtcdResponses, AreRefusedIfTheyAreNotHttpOrTooLarge) {
  const std::string cases[] = {
      "-ERR unknown command 'POST'\r\n\r\n",
      "HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n",
      "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}HTTP/1.1 200 OK",
      "HTTP/1.1 200 OK\r\nField: " + std::string(ResponseReader::kMaxHead, 'x'),
      std::string(kChunked) + "fffffffff\r\n",
      std::string(kChunked) + "1;" + std::string(2 * ResponseReader::kMaxHead, 'x')};
  for (const std::string& bytes : cases) {
    EXPECT_FALSE(ResponseReader().Feed(bytes).ok()) << bytes.substr(0, 60);
  }
}

TEST(EtcdResponses, LimitALineButNotAStream) {
  const auto chunks_taken = [](char last) {
    const std::string chunk = "100000\r\n" + std::string(kMiB - 1, 'x') + last + "\r\n";
    ResponseReader reader;
    EXPECT_TRUE(reader.Feed(kChunked).ok());
    int count = 0;
    for (; count < 70 && reader.Feed(chunk).ok(); ++count) reader.TakeLine();
    return count;
  };
  EXPECT_EQ(chunks_taken('\n'), 70);
  EXPECT_EQ(chunks_taken('x'), 64);
}

Result<Answer> Parse(std::string_view text) { return ParseAnswer("/k/", text); }

TEST(EtcdAnswers, LeaveOutWhatIsFalseOrEmpty) {
  const auto answer = Parse(R"({"result":{"header":{"revision":"9"},"later":[1],"events":[
      {"kv":{"key":"L2svYQ==","mod_revision":"8","value":"AP8=","lease":"-9223372036854775807"}},
      {"kv":{"key":"L2svYg==","mod_revision":8}},
      {"type":"DELETE","kv":{"key":"L2svYQ==","mod_revision":"9"}}]}} {"error":)");
  ASSERT_EQ(answer.message(), "");
  EXPECT_FALSE(answer->succeeded);
  ASSERT_EQ(answer->changes.size(), 3U);
  EXPECT_EQ(answer->changes[0].key, "a");
  EXPECT_EQ(answer->changes[0].record.value, std::string("\0\xff", 2));
  EXPECT_EQ(answer->changes[0].record.lease, -INT64_MAX);
  EXPECT_FALSE(answer->changes[1].deleted);
  EXPECT_TRUE(answer->changes[2].deleted);
}

TEST(EtcdAnswers, HaveErrorsInSeveralForms) {
  const std::pair<std::string_view, Answer::Outcome> cases[] = {
      {R"({"error":"x","message":"etcdserver: invalid auth token","code":16})", kNeedsLogin},
      {R"({"code":3,"message":"etcdserver: revision of auth store is old"})", kNeedsLogin},
      {R"({"code":5,"message":"etcdserver: requested lease not found"})", kNoSuchLease},
      {R"({"code":7,"message":"etcdserver: permission denied"})", kRefused},
      {R"({"code":8,"message":"etcdserver: mvcc: database space exceeded"})", kRefused},
      {R"({"code":8,"message":"etcdserver: too many requests"})", kMemberFailed},
      {R"({"error":{"grpc_code":14,"message":"etcdserver: no leader"}})", kMemberFailed},
      {R"({"error":{"code":7,"message":"etcdserver: permission denied"}})", kRefused}};
  for (const auto& [text, outcome] : cases) {
    const auto answer = Parse(text);
    ASSERT_TRUE(answer.ok()) << text;
    EXPECT_EQ(answer->outcome, outcome) << text;
  }
}

TEST(EtcdAnswers, AreNeverMadeUpFromSomethingElse) {
  for (const std::string_view text :
       {"",
        "<html>",
        "[]",
        "null",
        "7",
        "{}",
        R"({"header":{})",
        R"({"header":[]})",
        R"({"result":{}})",
        R"({"error":"x"})",
        R"({"error":{}})",
        R"({"message":7})",
        R"({"header":{"revision":"-1"}})",
        R"({"header":{"revision":1.5}})",
        R"({"header":{"revision":"9223372036854775807"}})",
        R"({"header":{},"succeeded":"true"})",
        R"({"header":{},"ID":"99999999999999999999"})",
        R"({"header":{},"token":"a\r\nb"})",
        R"({"header":{},"more":true})",
        R"({"header":{},"kvs":{}})",
        R"({"header":{},"kvs":[null]})",
        R"({"header":{},"events":[{}]})",
        R"({"header":{},"kvs":[{"key":"L2svYQ=="}]})",
        R"({"header":{},"kvs":[{"key":"L3gvYQ==","mod_revision":"1"}]})",
        R"({"header":{},"kvs":[{"key":"L2svYQ==","mod_revision":"1","value":"!!"}]})"}) {
    EXPECT_FALSE(Parse(text).ok()) << text;
  }
  EXPECT_FALSE(Parse(std::string(100'000, '[')).ok());
}

TEST(EtcdRequests, WithoutWritesStillAskTheQuorum) {
  Etcd::Transaction transaction;
  transaction.Require("a", 0);
  EXPECT_THAT(CommitRequest("/k/", transaction).body, HasSubstr("request_range"));
  transaction.Delete("a");
  EXPECT_FALSE(CommitRequest("/k/", transaction).repeatable);
}

// All that an etcd has ever held, by revision.
struct History {
  int64_t revision() const { return std::ssize(states) - 1; }

  void Write(std::mt19937& random) {
    Etcd::Records state = states.back();
    std::vector<Change>& changes = events.emplace_back();
    for (const char* key : {"a", "b", "c", "d"}) {
      if (random() % 4 != 0) continue;
      const Etcd::Record record{std::to_string(random()), revision() + 1};
      const bool deletes = state.contains(key) && random() % 2 == 0;
      changes.push_back({key, record, deletes});
      state[key] = record;
      if (deletes) state.erase(key);
    }
    states.push_back(std::move(state));
  }

  Answer Read(int64_t after) const {
    Answer read{.revision = revision(), .count = std::ssize(states.back())};
    for (const auto& [key, record] : states.back()) {
      if (record.revision > after) read.changes.push_back({key, record});
    }
    return read;
  }

  std::vector<Etcd::Records> states{2};
  std::vector<std::vector<Change>> events{2};
};

std::string Describe(const Etcd::Records& records) {
  std::string text;
  for (const auto& [key, record] : records) text += key + "=" + record.value + " ";
  return text;
}

TEST(EtcdMirror, IsAlwaysOneRevisionAndNeverStepsBack) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    History history;
    Mirror mirror;
    ASSERT_TRUE(mirror.Replace(history.Read(0)).ok());
    int64_t watched = mirror.revision();
    std::deque<Answer> reads;
    for (int step = 0; step < 200; ++step) {
      const int64_t before = mirror.revision();
      const auto choice = random() % 4;
      if (choice == 0) {
        history.Write(random);
      } else if (choice == 1 && watched < history.revision()) {
        mirror.Apply(history.events[++watched]);
      } else if (choice == 2) {
        reads.push_back(history.Read(before));
      } else if (!reads.empty()) {
        const int64_t read_at = reads.front().revision;
        const bool caught_up = mirror.CatchUp(reads.front());
        reads.pop_front();
        ASSERT_TRUE(!caught_up || mirror.revision() >= read_at);
      }
      ASSERT_GE(mirror.revision(), before);
      const std::string now = Describe(*mirror.records());
      ASSERT_EQ(now, Describe(history.states[mirror.revision()])) << seed;
      ASSERT_TRUE(mirror.TakeChanged() || now == Describe(history.states[before]));
    }
  }
}

TEST(EtcdMirror, RefusesAnIncompleteList) {
  Mirror mirror;
  EXPECT_FALSE(mirror.Replace({.revision = 5, .count = 1}).ok());
  EXPECT_EQ(mirror.records(), nullptr);
}

TEST(EtcdWaitingLine, FailsWhatFindsNoRoomOrWaitsTooLong) {
  struct Call {
    Etcd::Done<bool> done;
  };
  using Line = WaitingLine<Call>;
  Line line;
  size_t failed = 0;
  const Call call{[&failed](const Result<bool>& outcome) { failed += outcome.ok() ? 0 : 1; }};
  for (size_t i = 0; i <= Line::kMaxLength; ++i) line.Push(call, 0);
  EXPECT_EQ(failed, 0U);
  line.Shed(line.sheds_at());
  EXPECT_EQ(failed, 1U);
  EXPECT_EQ(line.sheds_at(), Line::kLongestWait);
  line.Shed(line.sheds_at());
  EXPECT_EQ(failed, Line::kMaxLength + 1);
}

}  // namespace
}  // namespace keybell::cluster::etcd
