#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/log.h"

namespace keybell {

class Engine;
class Node;
struct Client;

class FakeClock final : public Clock {
 public:
  static constexpr int64_t kStartMillis = 1'800'000'000'000;

  int64_t WallMicros() const override { return wall; }
  int64_t SteadyMicros() const override { return steady; }

  int64_t wall = kStartMillis * kMicrosPerMilli;
  int64_t steady = kMicrosPerSecond;
};

// A connection without a socket. Replies read as text: OK, 7, a string as it is, nil, -ERR ...,
// [an array or a set], {a map}, >[a push].
class Session {
 public:
  Session(Engine& engine, Client& client) : engine_(&engine), client_(&client) {}

  // The line is split as an inline command is. Gives all that has arrived, joined by " | ", which
  // is nothing if the command blocks.
  std::string Run(std::string_view line);
  std::string RunWords(const std::vector<std::string>& words);
  // Leaves the reply uncollected. Returns whether the command ran.
  bool Send(const std::vector<std::string>& words);
  bool SendLine(std::string_view line);
  // These give only what a socket would get: nothing that waits for the log.
  std::vector<std::string> Collect();
  std::string Received();
  void Close();

  Client& client() const { return *client_; }

 private:
  Engine* engine_;
  Client* client_;
};

// The value of a field of INFO.
std::string InfoFieldOf(Engine& engine, std::string_view name);

// A whole server in this process, on a clock that moves only when told.
class ServerFixture : public testing::Test {
 protected:
  ServerFixture();
  ~ServerFixture() override;

  Engine& engine();
  Session Connect();
  std::string Run(std::string_view line) { return session_.Run(line); }
  // Sets a setting, which must accept the value.
  void Configure(std::string_view name, std::string_view value);
  std::string InfoField(std::string_view name) { return InfoFieldOf(engine(), name); }

  // Moves both clocks. Skip runs no job, so that overdue keys stay until they are touched.
  void Skip(int64_t millis);
  void Advance(int64_t millis);
  void RunJobs();

  // The changes since the last call, as "event key" and any elements, without the remarks.
  std::vector<std::string> TakeEvents();
  std::vector<std::string> EventsOf(std::string_view line);

  FakeClock clock_;
  LogCapture log_;

 private:
  struct Recorder;

  std::unique_ptr<Recorder> recorder_;
  std::unique_ptr<Node> node_;
  Session session_;
};

}  // namespace keybell
