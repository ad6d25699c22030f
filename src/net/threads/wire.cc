#include "net/threads/wire.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/bytes.h"
#include "resp/request_outline.h"

namespace keybell {
namespace {

// No limit on clients' memory sees what is in the mail, so once this much is, reads get short.
constexpr size_t kMuchUncollected = kMiB;
constexpr size_t kShortRead = kKiB;

}  // namespace

Wire::Wire(EventLoop& loop, Desk& desk, uint64_t client, Socket socket)
    : desk_(desk),
      client_(client),
      stream_(loop, std::move(socket), [this](Readiness readiness) { OnReady(readiness); }) {}

Wire::~Wire() {
  if (ready_ != Readiness{}) std::ranges::replace(desk_.ready, this, static_cast<Wire*>(nullptr));
}

void Wire::OnReady(Readiness readiness) {
  if (ready_ == Readiness{}) desk_.ready.push_back(this);
  ready_ = {ready_.readable || readiness.readable, ready_.writable || readiness.writable};
}

void Wire::StartWrite(std::span<const std::string_view> pieces) {
  unsent_.assign(pieces.begin(), pieces.end());
  Write();
  Watch();
}

void Wire::StartRead(const Orders::Read& order) {
  read_ = order;
  stream_.Expect(order.expected);
  reading_ = listening_ = true;
  Watch();
}

void Wire::Serve() {
  const Readiness ready = std::exchange(ready_, {});
  if (ready.writable && !unsent_.empty()) Write();
  if (ready.readable && reading_) {
    Read();
  } else if (ready.readable) {
    listening_ = false;
  }
  Watch();
}

void Wire::Write() {
  const Result<size_t> sent = stream_.Write(unsent_);
  if (!sent.ok()) {
    unsent_.clear();
    desk_.reports.sent.push_back({client_, 0});
    return;
  }
  if (*sent == 0) return;
  desk_.reports.sent.push_back({client_, *sent});
  size_t left = *sent;
  auto next = unsent_.begin();
  for (; next != unsent_.end() && next->size() <= left; ++next) left -= next->size();
  if (next != unsent_.end()) next->remove_prefix(left);
  unsent_.erase(unsent_.begin(), next);
}

void Wire::Read() {
  Reports& reports = desk_.reports;
  const size_t bytes_before = reports.bytes.size();
  const size_t marks_before = reports.marks.size();
  const Result<size_t> size =
      read_.lent_room.empty() ? ReadIntoReport() : stream_.Read(read_.lent_room);
  if (size.ok() && *size == 0) return;
  reading_ = false;
  reports.received.push_back({client_, size.ok() ? *size : 0, reports.bytes.size() - bytes_before,
                              reports.marks.size() - marks_before});
}

Result<size_t> Wire::ReadIntoReport() {
  Reports& reports = desk_.reports;
  const size_t most =
      desk_.uncollected < kMuchUncollected ? read_.most : std::min(read_.most, kShortRead);
  const size_t known = read_.lent_start.size();
  char* const room = reports.bytes.Reserve(known + most);
  KB_TRY(const size_t size, stream_.Read({room + known, most}));
  if (size == 0) return size;
  // The start stands before the new bytes only while they are parsed.
  if (known > 0) CopyTo(room, read_.lent_start);
  if (read_.parse) RequestOutline::Draw({room, known + size}, desk_.words, reports.marks);
  if (known > 0) std::memmove(room, room + known, size);
  reports.bytes.Commit(size);
  desk_.uncollected += size;
  return size;
}

}  // namespace keybell
