#pragma once

#include <cstdint>
#include <thread>
#include <unordered_map>

#include "net/event_loop.h"
#include "net/threads/mail.h"
#include "net/threads/mailbox.h"
#include "net/threads/wire.h"

namespace keybell {

// A thread that reads, parses and writes for some connections, as it is told, and otherwise sleeps.
class IoThread {
 public:
  // `bell` rings for reports that should not wait.
  IoThread(int number, Doorbell& bell);
  // Waits until the orders that have been posted are carried out.
  ~IoThread();

  void Post(Orders& orders);
  // `reports` must be empty.
  void Collect(Reports& reports);

 private:
  void Run();
  // These two return whether the command thread should be woken.
  bool CarryOutOrders();
  bool ServeReady();
  void PostReports(bool ring);

  // These are the thread's alone while it runs, but for what is atomic.
  EventLoop loop_;
  Orders orders_;
  Wire::Desk desk_;
  std::unordered_map<uint64_t, Wire> wires_;
  bool stopping_ = false;

  Doorbell bell_{loop_};
  Doorbell& report_bell_;
  Mailbox<Orders> inbox_;
  Mailbox<Reports> outbox_;
  std::jthread thread_;
};

}  // namespace keybell
