#include <algorithm>
#include <string>
#include <vector>

#include "rdb/decoders.h"
#include "rdb/packings.h"
#include "types/stream.h"

namespace keybell {
namespace {

constexpr std::string_view kDamagedNode = "a stream's records are damaged";
constexpr std::string_view kDamagedPending = "a group's pending entries are damaged";

StreamId ReadId(RdbInput& in) { return {in.Length(), in.Length()}; }

StreamId ToId(std::string_view raw) {
  if (raw.size() != sizeof(StreamId)) return {};
  return {__builtin_bswap64(Load<uint64_t>(raw.data())),
          __builtin_bswap64(Load<uint64_t>(raw.data() + sizeof(uint64_t)))};
}

StreamId ReadRawId(RdbInput& in) { return ToId(in.Raw(sizeof(StreamId))); }

int64_t ReadTime(RdbInput& in, int64_t earliest = 0) {
  return std::max(in.Fixed<int64_t>(), earliest);
}

// Reads a node: an ID and names that its records build on, then the records.
class NodeReader {
 public:
  NodeReader(RdbInput& in, Elements& room) : in_(in), room_(room) {}

  void ReadInto(StreamRecords& records) {
    const std::string_view raw_id = in_.String();
    in_.Require(raw_id.size() == sizeof(StreamId), kDamagedNode);
    base_ = ToId(raw_id);
    rest_ = ReadPacking(in_, Packing::kListpack, room_);

    const size_t expected = records.size() + Number();
    Number();  // deleted records
    names_ = Take(Number());
    in_.Require(Number() == 0, kDamagedNode);
    while (!rest_.empty() && in_.ok()) ReadRecord(records);
    in_.Require(records.size() == expected, kDamagedNode);
  }

 private:
  FieldList Take(size_t count) {
    if (!in_.Require(count <= rest_.size(), kDamagedNode)) return {};
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  uint64_t Number() {
    const FieldList next = Take(1);
    const auto number = next.empty() ? std::nullopt : ParseInteger(next[0]);
    in_.Require(number.has_value(), kDamagedNode);
    return number.value_or(0);
  }

  FieldList TakeValuesForNames() {
    const FieldList values = Take(names_.size());
    size_t name_bytes = 0;
    fields_.clear();
    for (size_t i = 0; i < values.size(); ++i) {
      fields_.insert(fields_.end(), {names_[i], values[i]});
      name_bytes += names_[i].size();
    }
    // Long names are stored again for each record.
    in_.MayExpand(name_bytes);
    return fields_;
  }

  void ReadRecord(StreamRecords& records) {
    const size_t before = rest_.size();
    const uint64_t flags = Number();
    const StreamId id{base_.time + Number(), base_.sequence + Number()};
    const FieldList fields = (flags & kRecordHasNamesOfNode) != 0
                                 ? TakeValuesForNames()
                                 : Take(2 * std::min<uint64_t>(Number(), before));
    const size_t taken = before - rest_.size();
    in_.Require(Number() == taken && !fields.empty(), kDamagedNode);
    if ((flags & kRecordIsDeleted) != 0) return;
    if (in_.Require(id > records.last_id(), "a stream's IDs are out of order")) {
      records.Append(id, fields);
    }
  }

  RdbInput& in_;
  Elements& room_;
  StreamId base_;
  FieldList rest_;
  FieldList names_;
  std::vector<std::string_view> fields_;
};

void ReadCounters(RdbInput& in, RdbType type, StreamRecords& records) {
  const uint64_t size = in.Length();
  const StreamId last_id = ReadId(in);
  StreamId max_deleted_id;
  uint64_t added = size;
  if (type >= RdbType::kStreamWithCounters) {
    ReadId(in);  // the first record's
    max_deleted_id = ReadId(in);
    added = in.Length();
  }
  if (in.Require(size == records.size() && last_id >= records.last_id() && added >= size,
                 "a stream's counters do not match its records")) {
    records.SetCounters(last_id, added, max_deleted_id);
  }
}

// A group's pending entries come first, and then who has which.
class GroupReader {
 public:
  GroupReader(RdbInput& in, RdbType type, ConsumerGroup& group)
      : in_(in), type_(type), group_(group) {}

  void Read(const StreamRecords& records) {
    ReadProgress(records);
    for (size_t left = in_.Count(); left > 0 && in_.ok(); --left) ReadPending();
    claimed_.resize(pending_.size());
    for (size_t left = in_.Count(); left > 0 && in_.ok(); --left) ReadConsumer();
    if (type_ >= RdbType::kStreamWithReleases) ReadClaims(OwnerNumber::kNobody);
    if (!in_.Require(std::ranges::count(claimed_, false) == 0, kDamagedPending)) return;

    for (const PendingEntry& entry : pending_) {
      if (!entry.released()) group_.pending().Put(entry);
    }
    for (const PendingEntry* entry : released_) group_.pending().Put(*entry);
  }

 private:
  void ReadProgress(const StreamRecords& records) {
    const StreamId last_id = ReadId(in_);
    // Without a count, this works one out where that can be done.
    if (type_ == RdbType::kStream) return group_.Advance(records, last_id);
    group_.last_id = last_id;
    if (const uint64_t read = in_.Length(); read != UINT64_MAX) group_.entries_read = read;
  }

  void ReadPending() {
    const PendingEntry entry{
        .id = ReadRawId(in_),
        .delivered_at = ReadTime(in_),
        .deliveries = static_cast<int64_t>(std::min<uint64_t>(in_.Length(), INT64_MAX))};
    in_.Require(pending_.empty() || pending_.back().id < entry.id, kDamagedPending);
    pending_.push_back(entry);
  }

  void ReadConsumer() {
    const std::string name(in_.String());
    const int64_t seen_at = ReadTime(in_);
    const int64_t active_at = type_ >= RdbType::kStreamWithActivity
                                  ? ReadTime(in_, StreamConsumer::kNeverActive)
                                  : seen_at;
    if (seen_at == 0 && name.starts_with(kHolderOfReleased))
      return ReadClaims(OwnerNumber::kNobody);
    if (!in_.Require(group_.FindConsumer(name) == nullptr, "a group has a consumer twice")) return;
    StreamConsumer& consumer = group_.AddConsumer(name, seen_at);
    consumer.active_at = active_at;
    ReadClaims(consumer.number());
  }

  // Reads the IDs that are the owner's or, without one, that were released.
  void ReadClaims(OwnerNumber owner) {
    for (size_t left = in_.Count(); left > 0; --left) {
      const StreamId id = ReadRawId(in_);
      const auto entry = std::ranges::lower_bound(pending_, id, {}, &PendingEntry::id);
      const size_t index = entry - pending_.begin();
      const bool is_free = entry != pending_.end() && entry->id == id && !claimed_[index];
      if (!in_.Require(is_free, kDamagedPending)) return;
      claimed_[index] = true;
      entry->owner = owner;
      if (!entry->released()) continue;
      entry->delivered_at = 0;
      released_.push_back(&*entry);
    }
  }

  RdbInput& in_;
  RdbType type_;
  ConsumerGroup& group_;
  std::vector<PendingEntry> pending_;  // by ID
  std::vector<bool> claimed_;
  std::vector<const PendingEntry*> released_;
};

// Settings and figures can go. A remembered ID cannot: its producer counts on it.
void ReadProducers(RdbInput& in) {
  in.Length();  // how long IDs are remembered
  in.Length();  // and how many
  for (size_t left = in.Count(); left > 0 && in.ok(); --left) {
    in.String();
    if (in.Length() > 0) in.Refuse("Keybell cannot hold a stream with idempotent producers");
  }
  in.Length();  // IDs added
  in.Length();  // duplicates seen
}

}  // namespace

OwnedValue DecodeStream(RdbInput& in, RdbType type, Elements& room) {
  OwnedValue value(Type::kStream);
  Stream stream(value.value());
  stream.Start();
  NodeReader nodes(in, room);
  for (size_t left = in.Count(); left > 0 && in.ok(); --left) nodes.ReadInto(stream.records());
  ReadCounters(in, type, stream.records());
  for (size_t left = in.Count(); left > 0; --left) {
    const std::string_view name = in.String();
    if (!in.Require(stream.FindGroup(name) == nullptr, "a stream has a group twice")) break;
    GroupReader(in, type, stream.AddGroup(name)).Read(stream.records());
  }
  if (type >= RdbType::kStreamWithProducers) ReadProducers(in);
  return value;
}

}  // namespace keybell
