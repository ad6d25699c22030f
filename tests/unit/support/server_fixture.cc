#include "support/server_fixture.h"

#include "app/node.h"
#include "base/text.h"

namespace keybell {
namespace {

std::string_view TakeUntilLineEnd(std::string_view& bytes, size_t size) {
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size + 2);
  return taken;
}

std::string TakeReply(std::string_view& bytes) {
  const std::string_view line = TakeUntilLineEnd(bytes, bytes.find("\r\n"));
  const char marker = line.front();
  const std::string_view rest = line.substr(1);
  if (marker == '-') return std::string(line);
  if (std::string_view("+:,#").find(marker) != std::string_view::npos) return std::string(rest);
  if (marker == '_' || rest == "-1") return "nil";

  const int64_t count = ParseInteger(rest).value();
  if (marker == '$') return std::string(TakeUntilLineEnd(bytes, count));
  if (marker == '=') return std::string(TakeUntilLineEnd(bytes, count).substr(4));
  std::string items;
  for (int64_t i = 0; i < count * (marker == '%' ? 2 : 1); ++i) {
    items.append(i == 0 ? "" : " ").append(TakeReply(bytes));
  }
  if (marker == '%') return "{" + items + "}";
  return (marker == '>' ? ">[" : "[") + items + "]";
}

}  // namespace

bool Session::Send(const std::vector<std::string>& words) {
  const std::vector<std::string_view> args(words.begin(), words.end());
  Request request{client_, args};
  engine_->Run({&request, 1});
  return request.ran;
}

std::vector<std::string> Session::Collect() {
  std::string bytes;
  for (std::string_view piece; client_->sendable() > 0 && engine_->failure().ok();) {
    client_->output.Peek({&piece, 1}, client_->sendable());
    bytes += piece;
    engine_->clients().Sent(*client_, piece.size());
  }
  std::vector<std::string> replies;
  for (std::string_view rest = bytes; !rest.empty();) replies.push_back(TakeReply(rest));
  return replies;
}

std::string Session::Received() {
  std::string joined;
  std::string_view separator;
  for (const std::string& reply : Collect())
    joined.append(std::exchange(separator, " | ")).append(reply);
  return joined;
}

bool Session::SendLine(std::string_view line) { return Send(SplitWords(line).value()); }

std::string Session::RunWords(const std::vector<std::string>& words) {
  EXPECT_TRUE(Send(words)) << words.front() << " did not run";
  return Received();
}

std::string Session::Run(std::string_view line) { return RunWords(SplitWords(line).value()); }

void Session::Close() { engine_->clients().Disconnect(*client_); }

struct ServerFixture::Recorder final : KeyspaceObserver {
  void AfterChange(const Change& change) override {
    std::string& text = events.emplace_back(InfoOf(change.event).name);
    text.append(" ").append(change.key);
    for (const std::string_view element : change.elements) text.append(" ").append(element);
  }

  std::vector<std::string> events;
};

ServerFixture::ServerFixture()
    : recorder_(std::make_unique<Recorder>()),
      node_(std::make_unique<Node>(clock_, 1)),
      session_(Connect()) {
  engine().keyspace().observers().Listen(*recorder_,
                                         {.events = kAnnouncedChanges, .elements = true});
}

ServerFixture::~ServerFixture() = default;

Engine& ServerFixture::engine() { return node_->engine(); }

Session ServerFixture::Connect() {
  return {engine(), **engine().clients().Connect({"127.0.0.1:50000", "127.0.0.1:6379"})};
}

void ServerFixture::Configure(std::string_view name, std::string_view value) {
  const Settings::Assignment assignment{engine().settings().Find(name), value};
  ASSERT_NE(assignment.setting, nullptr) << name;
  ASSERT_EQ(Settings::Change({&assignment, 1}).cause.message(), "");
}

std::string InfoFieldOf(Engine& engine, std::string_view name) {
  const std::string info = engine.info().Render({});
  const size_t line = info.find(fmt::format("\n{}:", name));
  if (line == std::string::npos) return "no such field";
  const size_t value = line + name.size() + 2;
  return info.substr(value, info.find('\r', value) - value);
}

void ServerFixture::Skip(int64_t millis) {
  clock_.wall += millis * kMicrosPerMilli;
  clock_.steady += millis * kMicrosPerMilli;
}

void ServerFixture::Advance(int64_t millis) {
  Skip(millis);
  RunJobs();
}

void ServerFixture::RunJobs() {
  while (engine().RunJobs().is_now()) {
  }
}

std::vector<std::string> ServerFixture::TakeEvents() {
  return std::exchange(recorder_->events, {});
}

std::vector<std::string> ServerFixture::EventsOf(std::string_view line) {
  TakeEvents();
  Run(line);
  return TakeEvents();
}

}  // namespace keybell
