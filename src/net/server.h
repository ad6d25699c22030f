#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"
#include "net/batch.h"
#include "net/connection.h"
#include "net/dialer.h"
#include "net/event_loop.h"
#include "net/listeners.h"
#include "net/threads/io_threads.h"
#include "net/tls/tls.h"

namespace keybell {

// Connects an engine to the network. Each turn reads and runs requests for a slice, gives the jobs
// theirs, and then sends once to each connection that has output.
class Server {
 public:
  explicit Server(Engine& engine);

  EventLoop& loop() { return loop_; }
  Tls& tls() { return tls_; }
  Listeners& listeners() { return listeners_; }
  const Dialer& dialer() const { return dialer_; }

  Status Listen();
  // From now on carries the client's bytes over the socket, and disconnects it when that ends.
  void Attach(Socket socket, Client& client);
  // Returns once the engine stops, which SIGTERM and SIGINT make it do.
  void Run();
  // One turn, for work that keeps the thread for long and still wants clients to be answered.
  void TurnWithoutWaiting() { Turn(false); }
  // Makes jobs run soon. Any thread may call it.
  void Wake() { loop_.Wake(); }

 private:
  void Turn(bool may_wait);
  bool TurnWhileBusy(const Client& running, bool all_logged);
  void ReadAhead(size_t first_newcomer);
  void ServeReady();
  void AttendToClients(bool busy);
  // May close the connection, and with it the client.
  void AttendTo(const Client& client);

  Engine& engine_;
  EventLoop loop_;
  Alarm wall_alarm_;
  Alarm steady_alarm_;
  Tls tls_;
  Listeners listeners_;
  Dialer dialer_;
  Batch batch_;
  Batch busy_batch_{engine_};
  Connection::ReadyQueue ready_;
  IoThreads io_threads_{loop_, engine_};
  std::unordered_map<uint64_t, std::unique_ptr<Connection>> connections_;
  std::vector<Client*> attending_;
  int signal_ = 0;
};

}  // namespace keybell
