#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>

#include "engine/clients.h"
#include "net/event_loop.h"
#include "resp/request_outline.h"
#include "resp/request_parser.h"

namespace keybell {

// The sockets that one thread serves, and its work on them.
struct ThreadFigures {
  size_t clients = 0;
  uint64_t reads = 0;
  uint64_t writes = 0;
};

// The rules for when one client's bytes are read and sent, and when it is closed. What derives from
// it moves the bytes. All of it belongs to the command thread.
class Connection {
 public:
  // The connections that have input to read or to run, each at most once.
  using ReadyQueue = std::deque<Connection*>;

  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection();

  Client& client() const { return client_; }
  RequestParser& parser() { return parser_; }
  // The first requests of its input, if they have been parsed already.
  RequestOutline& outline() { return outline_; }
  bool input_ended() const { return input_ended_; }

  // Call when it is taken from the ready queue. Reads once, unless enough is waiting to run.
  void Receive() {
    queued_ = false;
    clients_.Attend(client_);
    Read();
  }
  // Takes input that has come, if any.
  virtual void Read() = 0;
  // Says whether its input may still hold whole requests.
  void set_backlog(bool backlog) { backlog_ = backlog; }

  // Call when its client awaits attention. Sends what the socket will take, and queues the
  // connection if it can go on. Returns false when it is time to close.
  bool Attend();

 protected:
  Connection(Clients& clients, Client& client, ReadyQueue& ready);

  // Called while some of the client's output may leave.
  virtual void Write() = 0;
  // Says what the socket is needed for from now on.
  virtual void Want(Readiness wanted) = 0;

  Clients& clients() const { return clients_; }
  bool has_backlog() const { return backlog_; }
  // A paused client is still read from, or one that writes all before it reads would never finish.
  bool has_enough_input() const { return backlog_ && client_.CanRun(); }
  void Enqueue();
  // So many bytes have been put in the room that Clients gave.
  void OnInput(size_t size);
  void OnEndOfInput();
  void OnFailedOutput() { output_failed_ = true; }

 private:
  Clients& clients_;
  Client& client_;
  ReadyQueue& ready_;
  bool queued_ = false;
  bool backlog_ = false;
  // What a peer sent before it left still runs, whether or not it will take the replies.
  bool input_ended_ = false;
  bool output_failed_ = false;
  RequestOutline outline_;
  RequestParser parser_;
};

}  // namespace keybell
