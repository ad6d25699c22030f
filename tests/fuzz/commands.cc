// Any commands from a few clients get whole replies, and leave sound values that a restart finds
// too. The input is lines in the notation of the written cases, without their answers.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/check.h"
#include "base/numbers.h"
#include "base/text.h"
#include "engine/engine.h"
#include "support/bounded_server.h"
#include "support/seeds.h"
#include "support/target.h"

namespace keybell {
namespace {

// Stops the process unless `bytes` are whole values. Pushes are not counted.
size_t CountReplies(std::string_view bytes) {
  size_t replies = 0;
  while (!bytes.empty()) {
    replies += bytes.front() == '>' ? 0 : 1;
    for (int64_t due = 1; due > 0; --due) {
      KB_CHECK(bytes.find("\r\n") != std::string_view::npos);
      const std::string_view line = TakeUntil(bytes, "\r\n");
      KB_CHECK(!line.empty() && line.find_first_of("\r\n") == std::string_view::npos);
      const auto is_one_of = [&](std::string_view markers) {
        return markers.find(line.front()) != std::string_view::npos;
      };
      if (is_one_of("+-:,#_(") || line == "$-1" || line == "*-1") continue;
      const auto size = static_cast<int64_t>(ParseUnsigned(line.substr(1)).value());
      if (is_one_of("$=")) {
        KB_CHECK(bytes.substr(size, 2) == "\r\n");
        bytes.remove_prefix(size + 2);
      } else {
        KB_CHECK(is_one_of("*~>%"));
        due += is_one_of("%") ? 2 * size : size;
      }
    }
  }
  return replies;
}

class Conversation {
 public:
  Conversation() {
    EXPECT_EQ(server_.stored().Start(), "");
    server_.Settle();
  }

  void Follow(std::string_view text) {
    constexpr size_t kMostCommands = 1500;
    while (!text.empty() && !server_.engine().stopping() && sent_ < kMostCommands) {
      FollowLine(TakeUntil(text, "\n"));
    }
    server_.CheckValues();
    server_.CheckRestart();
  }

 private:
  void FollowLine(std::string_view line) {
    size_t speaker = 0;
    if (const size_t colon = line.find(": "); colon < line.find(' ')) {
      speaker = 1 + static_cast<unsigned char>(line[0]) % (ids_.size() - 1);
      line.remove_prefix(colon + 2);
    }
    const std::string_view action = line.starts_with('@') ? TakeUntil(line, " ") : "";
    if (action == "@sleep") {
      constexpr uint64_t kLongestMillis = 100'000'000;
      server_.Advance(std::min(ParseUnsigned(line).value_or(1), kLongestMillis));
    } else if (action == "@close") {
      server_.engine().clients().Disconnect(ClientOf(speaker));
    } else if (action == "@repeat") {
      const std::string_view range = TakeUntil(line, " ");
      for (const std::string& each : ForEachNumber(range, line)) Send(speaker, each);
    } else {
      Send(speaker, Expand(line));
    }
    server_.Settle();
    Collect();
  }

  Client& ClientOf(size_t speaker) {
    Client* client = server_.engine().clients().Find(ids_[speaker]);
    if (client != nullptr) return *client;
    // There may be no room for it, which is not what is being tested.
    KB_CHECK(server_.engine().settings().Find("maxclients")->value.set("10000").ok());
    client = &server_.stored().Connect().client();
    ids_[speaker] = client->id;
    return *client;
  }

  void Send(size_t speaker, std::string_view line) {
    auto words = SplitWords(line).value_or(std::vector<std::string>());
    // The rules for comparing answers.
    while (!words.empty() && words.back().size() > 1 && words.back()[0] == '~') words.pop_back();
    if (words.empty()) return;
    ++sent_;
    // Each in a block of its own size, so that a sanitizer sees a read past the end.
    std::vector<std::vector<char>> blocks;
    std::vector<std::string_view> args;
    for (const std::string& word : words) {
      std::vector<char>& block = blocks.emplace_back(word.begin(), word.end());
      args.push_back(word.empty() ? "" : std::string_view(block.data(), block.size()));
    }

    // One that waits would say no more, so another takes its place.
    if (!ClientOf(speaker).CanRun()) ids_[speaker] = 0;
    Client& client = ClientOf(speaker);
    const bool was_quiet = !client.subscribed && !client.monitors && client.output.empty();
    const bool in_transaction = client.in_transaction;
    Request request{&client, args};
    server_.engine().Run({&request, 1});
    if (!was_quiet || in_transaction || client.subscribed || client.monitors ||
        client.role != Client::Role::kOrdinary || client.sendable() < client.output.size() ||
        ToLower(words[0]).ends_with("subscribe") || !IsHeard(client)) {
      return;
    }
    KB_CHECK(CountReplies(server_.TakeOutput(client)) <= 1);
  }

  bool IsHeard(const Client& client) {
    return !server_.engine().stopping() && client.state != Client::State::kDropped &&
           !client.output.overflowed();
  }

  void Collect() {
    std::vector<Client*> ended;
    for (auto& [id, client] : server_.engine().clients().all()) {
      if (client.state >= Client::State::kFinishing) ended.push_back(&client);
      if (!IsHeard(client)) continue;
      const std::string output = server_.TakeOutput(client);
      if (client.role == Client::Role::kOrdinary) CountReplies(output);
    }
    for (Client* client : ended) server_.engine().clients().Disconnect(*client);
  }

  BoundedServer server_{
      {{"notify-keyspace-events", "KEA"}, {"client-output-buffer-limit", "normal 8mb 0 0"}}};
  std::array<uint64_t, 4> ids_{};
  size_t sent_ = 0;
};

struct CommandsTarget final : FuzzTarget {
  void Check(std::string_view input) override { Conversation().Follow(input); }
  std::vector<std::string> Examples() const override { return WrittenCommands(); }
};

const bool kAdded = AddTarget<CommandsTarget>("commands", 40);

}  // namespace
}  // namespace keybell
