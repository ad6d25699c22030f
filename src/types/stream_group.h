#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>

#include "types/stream_pending.h"
#include "types/stream_records.h"

namespace keybell {

template <typename T>
using ByName = std::pmr::map<std::pmr::string, T, std::less<>>;

// Consumers that share the reading of a stream: how far they have come, and what is pending.
class ConsumerGroup {
 public:
  explicit ConsumerGroup(std::pmr::memory_resource* memory) : consumers_(memory) {}
  ConsumerGroup(const ConsumerGroup&) = delete;
  // The two share their pending entries until these change.
  ConsumerGroup(const ConsumerGroup& other, std::pmr::memory_resource* memory);

  PendingList& pending() { return pending_; }
  const PendingList& pending() const { return pending_; }

  const ByName<StreamConsumer>& consumers() const { return consumers_; }
  const StreamConsumer* FindConsumer(std::string_view name) const;
  StreamConsumer* FindConsumer(std::string_view name);
  // The name must be new.
  StreamConsumer& AddConsumer(std::string_view name, int64_t now);
  // Its pending entries go with it. Returns their number, or nothing if there is no such consumer.
  std::optional<size_t> RemoveConsumer(std::string_view name);

  // Moves past `id`, which must be the first record above `last_id`.
  void Advance(const StreamRecords& records, StreamId id);
  // The number of records still to be delivered, if the counters tell.
  std::optional<int64_t> Lag(const StreamRecords& records) const;

  // Records up to this one count as delivered.
  StreamId last_id;
  // How many records had been added when that one was, if known.
  std::optional<uint64_t> entries_read;

 private:
  ByName<StreamConsumer> consumers_;
  PendingList pending_;
};

}  // namespace keybell
