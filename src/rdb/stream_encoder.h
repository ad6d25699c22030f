#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "rdb/format.h"
#include "rdb/output.h"
#include "types/stream.h"

namespace keybell {

// A name for the owner of released entries that no consumer of the group has.
std::string HolderOfReleased(const ConsumerGroup& group);

// See encoders.h.
class StreamEncoder {
 public:
  explicit StreamEncoder(const Value& value)
      : stream_(value), record_(stream_.records().First()), group_(stream_.groups().begin()) {}

  static RdbType type() { return RdbType::kStreamWithActivity; }
  void Start(RdbOutput& out) const { out.Length(stream_.records().block_count()); }
  bool Continue(RdbOutput& out);

 private:
  enum class Stage : uint8_t { kRecords, kGroup, kPending, kConsumer, kOwned, kDone };

  // Each of these writes a little, and returns what comes next.
  Stage Step(RdbOutput& out);
  Stage WriteNode(RdbOutput& out);
  Stage WriteCounters(RdbOutput& out) const;
  Stage StartGroup(RdbOutput& out);
  Stage WritePending(RdbOutput& out);
  Stage StartConsumers(RdbOutput& out);
  Stage StartConsumer(RdbOutput& out);
  Stage WriteOwned(RdbOutput& out);
  Stage EndGroup(RdbOutput& out);

  const ConsumerGroup& group() const { return group_->second; }

  const Stream stream_;
  Stage stage_ = Stage::kRecords;
  StreamRecords::Cursor record_;
  ByName<ConsumerGroup>::const_iterator group_;
  PendingList::Cursor pending_;
  ByName<StreamConsumer>::const_iterator consumer_;
  SortedRuns<PendingList::OwnedId>::Cursor owned_;
  std::string node_;
  std::vector<std::string_view> names_;
};

}  // namespace keybell
