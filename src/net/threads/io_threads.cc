#include "net/threads/io_threads.h"

#include <sys/resource.h>

#include <algorithm>
#include <latch>
#include <string_view>
#include <system_error>
#include <utility>

#include "engine/blocking.h"
#include "net/direct_connection.h"
#include "net/threads/io_thread.h"
#include "net/threads/mailbox.h"
#include "net/threads/relayed_connection.h"

namespace keybell {
namespace {

Status CheckDescriptorsFor(int64_t threads) {
  constexpr rlim_t kEach = 5;  // its loop's, and its bell
  constexpr rlim_t kForTheRest = 64;
  const rlim_t needed = threads * kEach + kForTheRest;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (limit.rlim_cur >= needed) return Ok();
  return Error("io-threads {} needs {} file descriptors, and the limit is {}", threads, needed,
               limit.rlim_cur);
}

void WriteFigures(InfoWriter& out, int thread, const ThreadFigures& figures) {
  out.Field(
      fmt::format("io_thread_{}", thread),
      fmt::format("clients={},reads={},writes={}", figures.clients, figures.reads, figures.writes));
}

}  // namespace

// One thread, as the command thread sees it.
struct IoThreads::Lane {
  Lane(uint8_t its_number, Doorbell& bell) : number(its_number), thread(its_number, bell) {}

  RelayedConnection* Find(uint64_t client) const {
    const auto found = relay.connections.find(client);
    return found == relay.connections.end() ? nullptr : found->second;
  }
  void DeliverReports(const Client* running);

  uint8_t number;
  uint64_t reads = 0;
  uint64_t writes = 0;
  RelayedConnection::Relay relay;
  Reports reports;
  IoThread thread;
};

void IoThreads::Lane::DeliverReports(const Client* running) {
  thread.Collect(reports);
  if (reports.empty()) return;
  for (const Reports::Sent& report : reports.sent) {
    if (RelayedConnection* connection = Find(report.client)) connection->OnSent(report);
    writes += report.size > 0 ? 1 : 0;
  }
  std::string_view bytes = reports.bytes.view();
  RequestOutline::Marks marks = reports.marks;
  for (const Reports::Received& report : reports.received) {
    if (RelayedConnection* connection = Find(report.client)) {
      connection->OnReceived(report, bytes.substr(0, report.enclosed),
                             marks.first(report.mark_count), &connection->client() == running);
    }
    bytes.remove_prefix(report.enclosed);
    marks = marks.subspan(report.mark_count);
    reads += report.size > 0 ? 1 : 0;
  }
  reports.Clear();
}

IoThreads::IoThreads(EventLoop& loop, Engine& engine) : loop_(loop), engine_(engine) {
  engine.settings().Add({"io-threads", IntegerValue(count_, 1, UINT8_MAX + 1),
                         "The threads that serve clients: one runs commands, and any others read, "
                         "parse and write for it.",
                         kFixed});
  AddInfo(engine.info());
}

IoThreads::~IoThreads() { PostOrders(); }

void IoThreads::AddInfo(Info& info) {
  info.Add("Server", [this](InfoWriter& out) { out.Field("io_threads_active", on() ? 1 : 0); });
  info.Add("Threads", [this](InfoWriter& out) {
    WriteFigures(out, 0, own_figures_);
    for (const auto& lane : lanes_) {
      WriteFigures(out, lane->number, {lane->relay.connections.size(), lane->reads, lane->writes});
    }
  });
  info.Add("Stats", [this](InfoWriter& out) {
    uint64_t reads = 0;
    uint64_t writes = 0;
    for (const auto& lane : lanes_) {
      reads += lane->reads;
      writes += lane->writes;
    }
    out.Field("io_threaded_reads_processed", reads);
    out.Field("io_threaded_writes_processed", writes);
  });
  info.OnReset([this] {
    own_figures_.reads = own_figures_.writes = 0;
    for (const auto& lane : lanes_) lane->reads = lane->writes = 0;
  });
}

Status IoThreads::Start() {
  if (count_ == 1) return Ok();
  KB_TRY(CheckDescriptorsFor(count_));
  bell_ = std::make_unique<Doorbell>(loop_);
  // One thread reports in the order of its sockets, but several have no order among them.
  if (count_ > 2) engine_.blocking().CheckWhoHasLeft();
  for (int number = 1; number < count_; ++number) {
    try {
      lanes_.push_back(std::make_unique<Lane>(number, *bell_));
    } catch (const std::system_error& error) {
      return Error("io-threads {}: cannot start a thread: {}", count_, error.what());
    }
  }
  return Ok();
}

std::unique_ptr<Connection> IoThreads::Attach(Socket socket, Client& client,
                                              Connection::ReadyQueue& ready) {
  // Replication takes a primary's bytes out of its input at times of its own.
  if (!on() || client.role == Client::Role::kPrimary) {
    return std::make_unique<DirectConnection>(loop_, std::move(socket), engine_.clients(), client,
                                              ready, own_figures_);
  }
  Lane& lane = **std::ranges::min_element(
      lanes_, {}, [](const auto& each) { return each->relay.connections.size(); });
  client.peer.io_thread = lane.number;
  return std::make_unique<RelayedConnection>(lane.relay, std::move(socket), engine_.clients(),
                                             client, ready);
}

void IoThreads::DeliverReports(const Client* running) {
  bell_->Answer();
  for (const auto& lane : lanes_) lane->DeliverReports(running);
}

void IoThreads::PostOrders() {
  for (const auto& lane : lanes_) {
    if (!lane->relay.orders.empty()) lane->thread.Post(lane->relay.orders);
  }
}

bool IoThreads::NothingIsReported() { return bell_->MaySleep(); }

void IoThreads::CatchUp() {
  const auto done = std::make_shared<std::latch>(std::ssize(lanes_));
  for (const auto& lane : lanes_) {
    lane->relay.orders.afterwards.emplace_back([done] { done->count_down(); });
  }
  PostOrders();
  done->wait();
  DeliverReports(nullptr);
}

}  // namespace keybell
