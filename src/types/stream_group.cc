#include "types/stream_group.h"

#include <utility>

namespace keybell {
namespace {

bool HasDeletionsFrom(const StreamRecords& records, StreamId id) {
  return records.max_deleted_id() != StreamId() && id <= records.max_deleted_id();
}

// How many records had been added when `id` was. The counters tell only at the stream's ends.
std::optional<uint64_t> AddedThrough(const StreamRecords& records, StreamId id) {
  if (records.added() == 0) return 0;
  if (records.empty() && id <= records.last_id()) return records.added();
  if (id != StreamId() && id < records.max_deleted_id()) return std::nullopt;
  if (id == records.last_id()) return records.added();
  const StreamId first = records.first_id();
  if (id > first || HasDeletionsFrom(records, first)) return std::nullopt;
  return records.added() - records.size() + (id == first ? 1 : 0);
}

}  // namespace

ConsumerGroup::ConsumerGroup(const ConsumerGroup& other, std::pmr::memory_resource* memory)
    : last_id(other.last_id),
      entries_read(other.entries_read),
      consumers_(other.consumers_, memory),
      pending_(other.pending_) {
  for (auto& [name, consumer] : consumers_) {
    consumer.name = name;
    pending_.Adopt(consumer);
  }
}

const StreamConsumer* ConsumerGroup::FindConsumer(std::string_view name) const {
  const auto found = consumers_.find(name);
  return found == consumers_.end() ? nullptr : &found->second;
}

StreamConsumer* ConsumerGroup::FindConsumer(std::string_view name) {
  return const_cast<StreamConsumer*>(std::as_const(*this).FindConsumer(name));
}

StreamConsumer& ConsumerGroup::AddConsumer(std::string_view name, int64_t now) {
  auto& [stored_name, consumer] = *consumers_.emplace(name, StreamConsumer()).first;
  consumer.name = stored_name;
  consumer.seen_at = now;
  pending_.Enroll(consumer);
  return consumer;
}

std::optional<size_t> ConsumerGroup::RemoveConsumer(std::string_view name) {
  const auto found = consumers_.find(name);
  if (found == consumers_.end()) return std::nullopt;
  const size_t count = found->second.owned().size();
  pending_.Dismiss(found->second);
  consumers_.erase(found);
  return count;
}

void ConsumerGroup::Advance(const StreamRecords& records, StreamId id) {
  if (entries_read && last_id >= records.first_id() && !HasDeletionsFrom(records, last_id)) {
    ++*entries_read;
  } else {
    entries_read = AddedThrough(records, id);
  }
  last_id = id;
}

std::optional<int64_t> ConsumerGroup::Lag(const StreamRecords& records) const {
  if (records.empty()) return 0;
  const StreamId first = records.first_id();
  if (last_id < first && records.max_deleted_id() < first) return records.size();
  const std::optional<uint64_t> read = entries_read && !HasDeletionsFrom(records, last_id)
                                           ? entries_read
                                           : AddedThrough(records, last_id);
  if (!read) return std::nullopt;
  return static_cast<int64_t>(records.added() - *read);
}

}  // namespace keybell
