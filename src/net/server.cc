#include "net/server.h"

#include <csignal>

#include "base/log.h"

namespace keybell {

Server::Server(Engine& engine)
    : engine_(engine),
      wall_alarm_(loop_, CLOCK_REALTIME),
      steady_alarm_(loop_, CLOCK_MONOTONIC),
      listeners_(loop_, engine),
      batch_(engine) {
  for (const int signal : {SIGTERM, SIGINT}) {
    loop_.OnSignal(signal, [this, signal] {
      Log(LogLevel::kNotice, "Received {}, stopping", signal == SIGTERM ? "SIGTERM" : "SIGINT");
      engine_.Stop();
    });
  }
}

void Server::Run() {
  while (!engine_.stopping()) {
    listeners_.Accept([this](Descriptor socket, Client& client) {
      connections_.try_emplace(client.id, loop_, std::move(socket), engine_.clients(), client,
                               ready_);
    });
    ServeReady();
    const Wake wake = engine_.RunJobs();
    AttendToClients();

    const bool idle = ready_.empty() && !wake.is_now() && !engine_.stopping();
    if (idle) {
      wall_alarm_.RingBy(wake.wall);
      steady_alarm_.RingBy(wake.steady);
    }
    loop_.Turn(idle);
  }
}

void Server::ServeReady() {
  if (ready_.empty()) return;
  const TimeSlice slice(engine_.clock(), kSliceMicros);
  bool over = false;
  while (!ready_.empty() && !over) {
    Connection& connection = *ready_.front();
    ready_.pop_front();
    connection.Receive();
    while (!over && batch_.Gather(connection)) {
      batch_.Run();
      over = slice.IsOver() || engine_.stopping();
    }
  }
  batch_.Run();
}

void Server::AttendToClients() {
  engine_.clients().TakeAwaitingAttention(attending_);
  for (const Client* client : attending_) {
    if (!static_cast<Connection*>(client->connection)->Attend())
      connections_.erase(uint64_t{client->id});
  }
}

}  // namespace keybell
