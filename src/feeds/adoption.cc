#include "feeds/adoption.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"
#include "engine/journal.h"

namespace keybell {
namespace {

// Far beyond any clock or count, and far from overflowing.
constexpr uint64_t kLargest = uint64_t{1} << 62;

}  // namespace

Status CheckAdoptable(const Entry& entry) {
  const auto refusal = [&entry](std::string_view cause) {
    return Error("ERR key {} exists and cannot become a feed: {}", Quote(entry.key()), cause);
  };
  if (entry.type() != Type::kStream) {
    return refusal(fmt::format("it is a {}", NameOf(entry.type())));
  }
  if (entry.deadline() != kNever) return refusal("it has a deadline, which PERSIST removes");
  const Stream stream(entry.value());
  const StreamRecords& records = stream.records();
  if (records.last_id().time > kLargest || records.added() > kLargest) {
    return refusal("its last ID or its count of records is too high");
  }
  uint64_t previous = 0;
  for (auto at = records.First(); at; at.Next()) {
    const uint64_t seq = SeqOf(at.record()).value_or(0);
    if (seq <= previous || seq > kLargest) {
      return refusal(fmt::format("record {} does not start with a rising seq and an event",
                                 StreamIdText(at.id()).view()));
    }
    previous = seq;
  }
  return Ok();
}

void Adopt(Journal& journal, Feed& feed) {
  Stream stream = feed.Edit();
  StreamRecords& records = stream.records();
  // The IDs of what is gone are unknown, so all before the last unbroken run counts as trimmed.
  StreamId trimmed = records.last_id();
  const uint64_t last_seq =
      std::max(records.added(), records.empty() ? 0 : *SeqOf(records.Last().record()));
  uint64_t expected = last_seq;
  for (auto at = records.Last(); at && SeqOf(at.record()) == expected; at.Previous()) {
    trimmed = --expected == 0 ? StreamId() : *at.id().Previous();
  }
  feed.RestoreLosses({trimmed});
  if (last_seq == records.added()) return;
  records.SetCounters(records.last_id(), last_seq, records.max_deleted_id());
  const StreamIdText last_id(records.last_id());
  const NumberText added(static_cast<int64_t>(last_seq));
  const std::string_view effect[] = {"XSETID", feed.name(), last_id.view(), "ENTRIESADDED", added};
  journal.Append(feed.db(), effect);
}

}  // namespace keybell
