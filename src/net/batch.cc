#include "net/batch.h"

#include "base/log.h"
#include "engine/statistics/statistics.h"

namespace keybell {

using Outcome = RequestParser::Outcome;

[[gnu::flatten]] bool Batch::Gather(Connection& connection) {
  Client& client = connection.client();
  // What a primary sends is for replication to take.
  if (client.role == Client::Role::kPrimary) return false;
  const RequestLimits limits{engine_.clients().max_bulk_size(),
                             engine_.clients().MayRunCommands(client)};
  // Before it logs in, its small replies count too.
  if (!limits.authenticated) client.uncollected = client.output.size();
  if (!client.CanRun()) {
    connection.outline().Clear();  // no limit counts it
    return false;
  }
  const size_t first = requests_.size();
  // Logging in lifts the limits for the requests behind it.
  const size_t most = limits.authenticated ? kMaxRequests : first + 1;

  std::string_view input = client.input.view();
  Outcome outcome = Outcome::kComplete;
  const auto add = [&](size_t bytes, size_t words_before) {
    requests_.push_back({&client});
    extents_.push_back({bytes, words_.words.size() - words_before});
    input.remove_prefix(bytes);
  };
  RequestOutline& outline = connection.outline();
  // An outline knows nothing of the limits before login.
  if (!limits.authenticated) outline.Clear();
  while (!outline.empty() && requests_.size() < most) {
    const size_t words_before = words_.words.size();
    add(outline.Take(input, words_), words_before);
  }
  while (!input.empty() && requests_.size() < most) {
    const size_t words_before = words_.words.size();
    const RequestParser::Parsed parsed = connection.parser().Parse(input, limits, words_);
    outcome = parsed.outcome;
    if (outcome != Outcome::kComplete) break;
    add(parsed.size, words_before);
  }

  const bool more = !input.empty() && outcome != Outcome::kIncomplete;
  connection.set_backlog(more);
  if (requests_.size() > first) {
    // Bad input is met again, and rejected, once what stands before it has run.
    shares_.push_back({&connection, requests_.size()});
  } else if (outcome == Outcome::kMalformed || outcome == Outcome::kHttp) {
    Reject(connection, outcome);
    return false;
  }
  return more;
}

[[gnu::noinline]] void Batch::Reject(Connection& connection, Outcome outcome) {
  Client& client = connection.client();
  if (outcome == Outcome::kHttp) {
    Log(LogLevel::kWarning,
        "Closing client addr={}: it sent an HTTP request, perhaps a web page's or a forged one",
        client.peer.address);
    engine_.clients().Drop(client);
    return;
  }
  const std::string_view cause = connection.parser().error();
  Log(LogLevel::kVerbose, "Protocol error from client addr={}: {}", client.peer.address, cause);
  const std::string error = fmt::format("ERR Protocol error: {}", cause);
  engine_.statistics().errors.Count(error);
  client.reply().Error(error);
  engine_.clients().Finish(client);
}

// Takes what has run out of each connection's input, and leaves the rest to be parsed again.
void Batch::Settle(const Client* except) {
  size_t start = 0;
  for (Share& share : shares_) {
    size_t next = std::exchange(start, share.end);
    if (share.connection == nullptr || &share.connection->client() == except) continue;
    Connection& connection = *std::exchange(share.connection, nullptr);
    size_t bytes = 0;
    for (; next < share.end && requests_[next].ran; ++next) bytes += extents_[next].bytes;
    connection.client().input.Consume(bytes);
    if (next == share.end) continue;
    connection.parser().Restart();
    connection.outline().Clear();
    connection.set_backlog(true);
  }
}

void Batch::Release(const Client& running) { Settle(&running); }

void Batch::Run() {
  if (requests_.empty()) return;
  const std::string_view* word = words_.words.data();
  for (size_t i = 0; i < requests_.size(); ++i) {
    requests_[i].args = {word, extents_[i].words};
    word += extents_[i].words;
  }

  engine_.Run(requests_);

  Settle(nullptr);
  requests_.clear();
  extents_.clear();
  shares_.clear();
  words_.Clear();
  constexpr size_t kMostWordsKept = 256 * 1024;
  if (words_.words.capacity() > kMostWordsKept) words_ = RequestWords();
}

}  // namespace keybell
