#pragma once

#include "net/byte_stream.h"
#include "net/connection.h"
#include "net/event_loop.h"

namespace keybell {

// A connection whose socket the command thread reads and writes itself.
class DirectConnection final : public Connection {
 public:
  DirectConnection(EventLoop& loop, Socket socket, Clients& clients, Client& client,
                   ReadyQueue& ready, ThreadFigures& figures);
  ~DirectConnection() override { --figures_.clients; }

 private:
  void Read() override;
  void Write() override;
  void Want(Readiness wanted) override { stream_.Want(wanted); }

  void OnReady(Readiness readiness);
  void ReadOnce();

  ThreadFigures& figures_;
  bool readable_ = false;
  bool writable_ = true;
  ByteStream stream_;
};

}  // namespace keybell
