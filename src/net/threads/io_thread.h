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
  // `bell` rings when there are reports.
  IoThread(int number, Doorbell& bell);
  // Waits until the orders that have been posted are carried out.
  ~IoThread();

  void Post(Orders& orders) { inbox_.Post(orders); }
  void Collect(Reports& reports) { outbox_.Collect(reports); }

 private:
  void Run();
  void CarryOutOrders();
  void ServeReady();
  void PostReports();

  // These are the thread's alone while it runs.
  EventLoop loop_;
  Orders orders_;
  Wire::Desk desk_;
  std::unordered_map<uint64_t, Wire> wires_;
  bool stopping_ = false;

  Doorbell bell_{loop_};
  Mailbox<Orders> inbox_{bell_};
  Mailbox<Reports> outbox_;
  std::jthread thread_;
};

}  // namespace keybell
