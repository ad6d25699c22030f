#include "net/threads/io_thread.h"

#include <fmt/core.h>
#include <pthread.h>

#include <span>
#include <string_view>
#include <utility>

#include "base/bytes.h"
#include "base/memory.h"

namespace keybell {

IoThread::IoThread(int number, Doorbell& bell) : outbox_(bell), thread_([this] { Run(); }) {
  pthread_setname_np(thread_.native_handle(), fmt::format("keybell-io-{}", number).c_str());
}

IoThread::~IoThread() {
  Orders last;
  last.afterwards.emplace_back([this] { stopping_ = true; });
  Post(last);
}

// The outcome of a turn's writes goes with its reads, so that one wake-up serves for both.
void IoThread::Run() {
  while (!stopping_) {
    if (bell_.Answer()) CarryOutOrders();
    SettleMemory();
    loop_.Turn(desk_.reports.empty() && !stopping_ && bell_.MaySleep());
    ServeReady();
    PostReports();
  }
}

void IoThread::CarryOutOrders() {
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
    PostReports();
    call();
  }
  orders_.Clear();
}

void IoThread::ServeReady() {
  // Enough to be worth a wake-up. The command thread runs them while more are read.
  constexpr size_t kReadsPerPost = 64;
  constexpr size_t kBytesPerPost = 128 * kKiB;
  const Reports& reports = desk_.reports;
  for (Wire* wire : desk_.ready) {
    wire->Serve();
    if (reports.received.size() >= kReadsPerPost || reports.bytes.size() >= kBytesPerPost) {
      PostReports();
    }
  }
  desk_.ready.clear();
}

void IoThread::PostReports() {
  if (desk_.reports.empty()) return;
  const size_t bytes = desk_.reports.bytes.size();
  if (!outbox_.Post(desk_.reports)) desk_.unclaimed = bytes;
}

}  // namespace keybell
