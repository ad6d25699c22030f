#include "net/threads/relayed_connection.h"

#include <array>
#include <span>
#include <utility>

#include "base/bytes.h"
#include "net/sockets.h"

namespace keybell {
namespace {

constexpr size_t kLargestRoutineLoan = 16 * kKiB;
constexpr size_t kLargestEnclosed = 64 * kKiB;
// The rest of a request that is longer already is read in place, and left for this thread to parse:
// for its size, it has few words.
constexpr size_t kLongestStart = 4 * kKiB;
// Reads before login end at multiples of this, and so at the limit, not past it.
constexpr size_t kStepBeforeLogin = kKiB;

}  // namespace

RelayedConnection::RelayedConnection(Relay& relay, Socket socket, Clients& clients, Client& client,
                                     ReadyQueue& ready)
    : Connection(clients, client, ready), relay_(relay) {
  relay.connections[client.id] = this;
  relay.orders.opens.push_back({client.id, std::move(socket)});
  Want({.readable = true});
}

RelayedConnection::~RelayedConnection() {
  relay_.connections.erase(client().id);
  relay_.orders.closes.push_back(
      {client().id, std::move(client().input), std::move(client().output)});
}

void RelayedConnection::Write() {
  if (client().output.has_lent()) return;
  std::array<std::string_view, kMostPiecesPerSend> room;
  const size_t count = client().output.Lend(room, client().sendable());
  Orders& orders = relay_.orders;
  orders.writes.push_back({client().id, count});
  lent_end_ = client().bytes_sent;
  for (const std::string_view piece : std::span(room).first(count)) {
    lent_end_ += piece.size();
    orders.lent_output.push_back(piece);
  }
}

void RelayedConnection::OnSent(const Reports::Sent& report) {
  if (report.size == 0) {
    OnFailedOutput();
  } else {
    clients().Sent(client(), report.size);
  }
  clients().Attend(client());
}

bool RelayedConnection::IsLoanRoutine() const {
  return client().output_end() == lent_end_ && client().output.size() <= kLargestRoutineLoan &&
         client().role == Client::Role::kOrdinary && client().CanRun();
}

void RelayedConnection::Want(Readiness wanted) {
  if (client().output.has_lent() && !IsLoanRoutine()) relay_.orders.awaits_writes = true;
  if (!wanted.readable || reading_ || has_enough_input()) return;
  reading_ = true;
  relay_.orders.reads.push_back(NextRead());
}

// Only input without a whole request is lent, since nothing moves or frees that until more comes.
Orders::Read RelayedConnection::NextRead() {
  InputBuffer& input = client().input;
  Orders::Read order{.client = client().id, .most = kLargestEnclosed};
  if (!clients().MayRunCommands(client())) {
    order.most = kStepBeforeLogin - input.size() % kStepBeforeLogin;
    return order;
  }
  if (has_backlog()) return order;
  parser().AnnounceAwaited();
  if (input.diverting() || input.held() > kLongestStart) {
    order.lent_room = clients().RoomForInput(client());
    order.expected = input.missing();
  } else {
    order.parse = true;
    order.lent_start = input.view();
  }
  return order;
}

void RelayedConnection::OnReceived(const Reports::Received& report, std::string_view bytes,
                                   RequestOutline::Marks marks, bool pinned) {
  Enqueue();
  if (pinned && !bytes.empty()) {
    put_aside_ = bytes;
    return;
  }
  reading_ = false;
  if (report.size == 0) return OnEndOfInput();
  if (bytes.empty()) return OnInput(report.size);
  CopyIn(bytes);
  if (marks.empty() || client().state == Client::State::kDropped) return;
  parser().Restart();
  outline().Assign(marks);
}

void RelayedConnection::Read() {
  if (put_aside_.empty()) return;
  reading_ = false;
  CopyIn(std::exchange(put_aside_, {}));
}

void RelayedConnection::CopyIn(std::string_view bytes) {
  while (!bytes.empty() && client().state != Client::State::kDropped) {
    const std::span<char> room = clients().RoomForInput(client());
    if (room.empty()) return;
    const std::string_view part = bytes.substr(0, room.size());
    CopyTo(room.data(), part);
    bytes.remove_prefix(part.size());
    OnInput(part.size());
  }
}

}  // namespace keybell
