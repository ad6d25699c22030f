#pragma once

#include <cstddef>
#include <deque>

#include "engine/clients.h"
#include "net/byte_stream.h"
#include "net/event_loop.h"
#include "resp/request_parser.h"

namespace keybell {

// Carries one client's bytes to and from its socket.
class Connection {
 public:
  // The connections that have input to read or to run, each at most once.
  using ReadyQueue = std::deque<Connection*>;

  Connection(EventLoop& loop, Socket socket, Clients& clients, Client& client, ReadyQueue& ready);
  ~Connection();

  Client& client() const { return client_; }
  RequestParser& parser() { return parser_; }
  bool input_ended() const { return input_ended_; }

  // Call when it is taken from the ready queue. Reads once, unless enough is waiting to run.
  void Receive();
  // Says whether its input may still hold whole requests.
  void set_backlog(bool backlog) { backlog_ = backlog; }

  // Call when its client awaits attention. Sends what the socket will take, and queues the
  // connection if it can go on. Returns false when it is time to close.
  bool Attend();

 private:
  void OnReady(Readiness readiness);
  void Enqueue();
  void Read();
  void Send();

  Clients& clients_;
  Client& client_;
  ReadyQueue& ready_;
  RequestParser parser_;
  ByteStream stream_;
  bool queued_ = false;
  bool backlog_ = false;
  bool readable_ = false;
  bool writable_ = true;
  // What a peer sent before it left still runs, whether or not it will take the replies.
  bool input_ended_ = false;
  bool output_failed_ = false;
};

}  // namespace keybell
