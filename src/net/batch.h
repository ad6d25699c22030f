#pragma once

#include <cstddef>
#include <vector>

#include "engine/engine.h"
#include "net/connection.h"
#include "resp/request_parser.h"

namespace keybell {

// Collects the requests of several connections, so that the engine can overlap their cache misses.
// A request stays in its connection's input until it has run.
class Batch {
 public:
  explicit Batch(Engine& engine) : engine_(engine) {}

  // Returns true if the batch must run before the connection can give more. A connection may be
  // gathered from once between runs, and its input must not move meanwhile.
  bool Gather(Connection& connection);
  void Run();
  // While a request of `running` keeps the engine busy, lets go of all other connections.
  void Release(const Client& running);

 private:
  static constexpr size_t kMaxRequests = 64;

  // A connection's share of the requests.
  struct Share {
    Connection* connection;  // null once it is settled
    size_t end;
  };
  struct Extent {
    size_t bytes;
    size_t words;
  };

  void Settle(const Client* except);
  void Reject(Connection& connection, RequestParser::Outcome outcome);

  Engine& engine_;
  RequestWords words_;
  std::vector<Request> requests_;
  std::vector<Extent> extents_;
  std::vector<Share> shares_;
};

}  // namespace keybell
