#pragma once

#include <cstddef>
#include <cstdint>
#include <list>

#include "engine/job.h"
#include "http/backend.h"
#include "http/connection.h"
#include "http/routes.h"

namespace keybell {
class Server;
}

namespace keybell::http {

// `http-port`. All its work is a job, so it never sees the inside of a command or a script.
class HttpServer final : private Port {
 public:
  // After all else that has a job which can change data.
  HttpServer(Engine& engine, Server& server, Storage& storage, FeedCatalog& feeds);

 private:
  Response Answer(const Request& request, const Visitor& visitor) override;
  void NoteReady() override { due_at_ = 0; }
  int64_t timeout_micros() const override { return timeout_seconds_ * kMicrosPerSecond; }

  void AddSettings();
  bool wants_tls() const;
  size_t CountStreams() const;
  void Take(Socket socket, Peer peer);
  Wake Serve(const TimeSlice& slice);

  Engine& engine_;
  Server& server_;
  Backend backend_;
  Routes routes_;
  std::list<Connection> connections_;  // in the order of their next turn
  int64_t due_at_ = kNever;
  int64_t looked_at_ = 0;

  int64_t port_ = 0;
  int tls_ = 0;
  int64_t max_connections_ = 256;
  int64_t timeout_seconds_ = 75;
};

}  // namespace keybell::http
