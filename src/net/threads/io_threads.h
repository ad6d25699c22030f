#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"
#include "net/byte_stream.h"
#include "net/connection.h"
#include "net/event_loop.h"

namespace keybell {

class Doorbell;

// The setting `io-threads`, and the command thread's dealings with the threads that it asks for.
// A turn takes one lock to hear from each thread and one to answer it, however many connections
// that is about. Without threads, each call costs a branch.
class IoThreads {
 public:
  IoThreads(EventLoop& loop, Engine& engine);
  // Only after its connections.
  ~IoThreads();

  // Once the settings are known.
  Status Start();
  bool on() const { return !lanes_.empty(); }
  // Gives the socket to the I/O thread that has the fewest, or else to the command thread.
  std::unique_ptr<Connection> Attach(Socket socket, Client& client, Connection::ReadyQueue& ready);

  // Tells the connections what has been read and sent. No batch may hold a request meanwhile, but
  // for those of `running`.
  void TakeReports(const Client* running = nullptr) {
    if (on()) DeliverReports(running);
  }
  // Lets the threads have what the connections have asked for, and so lets their output leave.
  void SendOrders() {
    if (on()) PostOrders();
  }
  // If so, a report ends the loop's next wait.
  bool MaySleep() { return !on() || NothingIsReported(); }
  // Waits until the threads have tried all that was ordered, and takes their reports.
  void CatchUp();

 private:
  struct Lane;

  void AddInfo(Info& info);
  void DeliverReports(const Client* running);
  void PostOrders();
  bool NothingIsReported();

  EventLoop& loop_;
  Engine& engine_;
  int64_t count_ = 1;  // with the command thread
  ThreadFigures own_figures_;
  std::unique_ptr<Doorbell> bell_;
  std::vector<std::unique_ptr<Lane>> lanes_;
};

}  // namespace keybell
