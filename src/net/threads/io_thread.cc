#include "net/threads/io_thread.h"

#include <fmt/core.h>
#include <pthread.h>

#include <span>
#include <string_view>
#include <utility>

#include "base/bytes.h"
#include "base/memory.h"

namespace keybell {

IoThread::IoThread(int number, Doorbell& bell) : report_bell_(bell), thread_([this] { Run(); }) {
  pthread_setname_np(thread_.native_handle(), fmt::format("keybell-io-{}", number).c_str());
}

IoThread::~IoThread() {
  Orders last;
  last.afterwards.emplace_back([this] { stopping_ = true; });
  Post(last);
}

void IoThread::Post(Orders& orders) {
  inbox_.Post(orders);
  bell_.Ring();
}

void IoThread::Collect(Reports& reports) {
  outbox_.Collect(reports);
  if (!reports.bytes.empty()) desk_.uncollected -= reports.bytes.size();
}

// The outcome of a turn's writes goes with its reads, so that one wake-up serves for both.
void IoThread::Run() {
  while (!stopping_) {
    const bool awaited = bell_.Answer() && CarryOutOrders();
    SettleMemory();
    loop_.Turn(desk_.reports.empty() && !awaited && !stopping_ && bell_.MaySleep());
    const bool has_news = ServeReady();
    PostReports(awaited || has_news);
  }
}

bool IoThread::CarryOutOrders() {
  inbox_.Collect(orders_);
  for (auto& [client, socket] : orders_.opens) {
    wires_.try_emplace(client, loop_, desk_, client, std::move(socket));
  }
  std::span<const std::string_view> output = orders_.lent_output;
  for (const auto& [client, pieces] : orders_.writes) {
    wires_.at(client).StartWrite(output.first(pieces));
    output = output.subspan(pieces);
  }
  for (const Orders::Read& order : orders_.reads) wires_.at(order.client).StartRead(order);
  for (const Orders::Close& order : orders_.closes) wires_.erase(order.client);
  for (const auto& call : orders_.afterwards) {
    PostReports(false);
    call();
  }
  const bool awaited = orders_.awaits_writes;
  orders_.Clear();
  return awaited;
}

bool IoThread::ServeReady() {
  // Enough to be worth a wake-up. The command thread runs them while more are read.
  constexpr size_t kReadsPerPost = 64;
  constexpr size_t kBytesPerPost = 128 * kKiB;
  const Reports& reports = desk_.reports;
  for (Wire* wire : desk_.ready) {
    if (wire != nullptr) wire->Serve();
    if (reports.received.size() >= kReadsPerPost || reports.bytes.size() >= kBytesPerPost) {
      // Or a replica would get one send for all that a long pass reads.
      if (bell_.Answer()) CarryOutOrders();
      PostReports(true);
    }
  }
  const bool has_news = !desk_.ready.empty() && !reports.empty();
  desk_.ready.clear();
  return has_news;
}

void IoThread::PostReports(bool ring) {
  if (!desk_.reports.empty()) outbox_.Post(desk_.reports);
  if (ring) report_bell_.Ring();
}

}  // namespace keybell
