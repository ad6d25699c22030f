#include "net/server.h"

#include <csignal>
#include <utility>

#include "base/log.h"
#include "net/sockets.h"

namespace keybell {
namespace {

// While writers keep the server busy, a subscriber that has only just been sent something waits a
// moment, so that one send carries the messages of several turns.
bool CanWaitForMore(const Client& client, int64_t now) {
  constexpr int64_t kLongestWaitMicros = 250;
  constexpr size_t kWorthASend = 128 * kKiB;
  const bool has_spoken = client.active_at > client.output_moved_at;
  return client.subscribed && client.state == Client::State::kReady && !has_spoken &&
         now - client.output_moved_at < kLongestWaitMicros && client.output.size() < kWorthASend;
}

// A client that hangs up during a pause is closed at once, and its request never runs.
bool HasGivenUp(const Client& client, const Keyspace& keyspace) {
  using enum Keyspace::Pause;
  return client.role == Client::Role::kOrdinary &&
         (keyspace.IsPausedFor(kClients) || keyspace.IsPausedFor(kFailover) ||
          keyspace.IsPausedFor(kStop)) &&
         static_cast<const Connection*>(client.connection)->input_ended();
}

}  // namespace

Server::Server(Engine& engine)
    : engine_(engine),
      wall_alarm_(loop_, CLOCK_REALTIME),
      steady_alarm_(loop_, CLOCK_MONOTONIC),
      tls_(engine),
      listeners_(loop_, engine, tls_,
                 [this](Socket socket, Client& client) { Attach(std::move(socket), client); }),
      dialer_(loop_, engine, tls_),
      batch_(engine) {
  engine.clients().SetProbes({HasLeft, SignalInputFrom, MicrosSinceInput});
  engine.OnBusy(
      [this](Client& running, bool all_logged) { return TurnWhileBusy(running, all_logged); });
  for (const int signal : {SIGTERM, SIGINT}) {
    loop_.OnSignal(signal, [this, signal] {
      Log(LogLevel::kNotice, "Received {}, stopping", signal == SIGTERM ? "SIGTERM" : "SIGINT");
      signal_ = signal;
    });
  }
}

Status Server::Listen() {
  KB_TRY(tls_.Start());
  KB_TRY(io_threads_.Start());
  if (io_threads_.on()) listeners_.ShakeHandsOnAThread();
  return listeners_.Open();
}

void Server::Attach(Socket socket, Client& client) {
  connections_[client.id] = io_threads_.Attach(std::move(socket), client, ready_);
}

void Server::Run() {
  while (!engine_.stopping()) Turn(true);
  if (!io_threads_.on() || !engine_.failure().ok()) return;
  // Last replies can stand behind a send that had not been reported yet.
  io_threads_.CatchUp();
  AttendToClients(false);
  io_threads_.SendOrders();
}

void Server::Turn(bool may_wait) {
  listeners_.Accept();
  io_threads_.TakeReports();
  const uint64_t commands_before = engine_.commands_processed();
  ServeReady();
  // If the data cannot be made safe, storage logs why and the server goes on.
  if (signal_ != 0) static_cast<void>(engine_.Stop({.signal = std::exchange(signal_, 0)}));
  const auto wake = engine_.RunJobs();
  if (!engine_.failure().ok()) return;
  constexpr uint64_t kBusyTurnCommands = 32;
  AttendToClients(engine_.commands_processed() - commands_before >= kBusyTurnCommands &&
                  !engine_.stopping());
  io_threads_.SendOrders();

  const bool idle = may_wait && ready_.empty() && engine_.clients().awaiting_attention().empty() &&
                    engine_.clients().departures().empty() && !wake.is_now() &&
                    !engine_.stopping() && io_threads_.MaySleep();
  if (idle) {
    wall_alarm_.RingBy(wake.wall);
    steady_alarm_.RingBy(wake.steady);
  }
  const size_t waiting = ready_.size();
  loop_.Turn(idle);
  ReadAhead(waiting);
}

// Until it is read, a socket turns up in each poll. In a long queue that would be many polls.
void Server::ReadAhead(size_t first_newcomer) {
  constexpr size_t kLongQueue = 128;
  if (ready_.size() <= kLongQueue) return;
  const TimeSlice slice(engine_.clock(), 2 * kSliceMicros);
  for (size_t i = first_newcomer; i < ready_.size() && !slice.IsOver(); ++i) ready_[i]->Read();
}

// Runs inside a request of `running`, whose connection it leaves alone, as it does those with
// output that may reveal what is not logged yet. The interrupted slice is over, so others may be
// closed.
bool Server::TurnWhileBusy(const Client& running, bool all_logged) {
  const auto must_wait = [&](const Client& client) {
    return &client == &running || client.role != Client::Role::kOrdinary ||
           (!all_logged && client.output_end() > client.earlier_output_end);
  };
  const auto attend = [&](Client& client) {
    client.earlier_output_end = client.output_end();
    if (!client.output.overflowed()) AttendTo(client);
  };

  batch_.Release(running);
  attending_ = engine_.clients().awaiting_attention();
  for (Client* client : attending_) {
    if (!must_wait(*client)) attend(*client);
  }
  loop_.Turn(false);
  listeners_.Accept();
  io_threads_.TakeReports(&running);
  for (size_t left = ready_.size(); left > 0 && !engine_.stopping(); --left) {
    Connection& connection = *ready_.front();
    ready_.pop_front();
    if (must_wait(connection.client())) {
      ready_.push_back(&connection);
      continue;
    }
    connection.Receive();
    busy_batch_.Gather(connection);
    busy_batch_.Run();
    if (!engine_.stopping()) attend(connection.client());
  }
  io_threads_.SendOrders();
  return signal_ != 0;
}

void Server::ServeReady() {
  if (ready_.empty()) return;
  const TimeSlice slice(engine_.clock(), kSliceMicros);
  // Each will take a send, which the slice does not count.
  constexpr int kMostConnections = 128;
  bool over = false;
  for (int served = 0; served < kMostConnections && !ready_.empty() && !over; ++served) {
    Connection& connection = *ready_.front();
    ready_.pop_front();
    connection.Receive();
    // Much input is run at once, while it is still in the cache, and counts against the slice.
    constexpr size_t kMuchInput = 64 * kKiB;
    for (bool more = true; more && !over;) {
      more = batch_.Gather(connection);
      if (!more && connection.client().input.held() < kMuchInput) break;
      batch_.Run();
      over = slice.IsOver() || engine_.stopping();
    }
  }
  batch_.Run();
}

void Server::AttendToClients(bool busy) {
  const int64_t now = busy ? engine_.clock().SteadyMicros() : 0;
  engine_.clients().TakeAwaitingAttention(attending_);
  for (Client* client : attending_) {
    if (client->state == Client::State::kDeferred && HasGivenUp(*client, engine_.keyspace())) {
      client->state = Client::State::kFinishing;
    }
    if (busy && CanWaitForMore(*client, now)) {
      engine_.clients().Attend(*client);
    } else {
      AttendTo(*client);
    }
  }
}

void Server::AttendTo(const Client& client) {
  if (!static_cast<Connection*>(client.connection)->Attend())
    connections_.erase(uint64_t{client.id});
}

}  // namespace keybell
