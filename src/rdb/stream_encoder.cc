#include "rdb/stream_encoder.h"

#include "rdb/listpack_writer.h"

namespace keybell {
namespace {

void WriteId(RdbOutput& out, StreamId id) {
  out.Length(id.time);
  out.Length(id.sequence);
}

void WriteRawId(RdbOutput& out, StreamId id) {
  out.Fixed(__builtin_bswap64(id.time));
  out.Fixed(__builtin_bswap64(id.sequence));
}

void WriteConsumer(RdbOutput& out, std::string_view name, int64_t seen_at, int64_t active_at,
                   size_t owned) {
  out.String(name);
  out.Fixed(seen_at);
  out.Fixed(active_at);
  out.Length(owned);
}

bool HasNames(const StreamRecord& record, FieldList names) {
  bool same = record.field_count() == names.size();
  size_t i = 0;
  record.ForEachField([&](std::string_view name, std::string_view /*value*/) {
    same = same && SameBytes(name, names[i++]);
  });
  return same;
}

void AddRecord(ListpackWriter& node, const StreamRecord& record, StreamId base, FieldList names) {
  const bool shares_names = HasNames(record, names);
  const auto fields = static_cast<int64_t>(record.field_count());
  node.AddNumber(shares_names ? kRecordHasNamesOfNode : 0);
  node.AddNumber(static_cast<int64_t>(record.id().time - base.time));
  node.AddNumber(static_cast<int64_t>(record.id().sequence - base.sequence));
  if (!shares_names) node.AddNumber(fields);
  record.ForEachField([&](std::string_view name, std::string_view value) {
    if (!shares_names) node.Add(name);
    node.Add(value);
  });
  node.AddNumber(shares_names ? 3 + fields : 4 + 2 * fields);  // the elements so far
}

}  // namespace

std::string HolderOfReleased(const ConsumerGroup& group) {
  std::string name(kHolderOfReleased);
  while (group.FindConsumer(name) != nullptr) name += '+';
  return name;
}

bool StreamEncoder::Continue(RdbOutput& out) {
  do {
    stage_ = Step(out);
  } while (stage_ != Stage::kDone && out.room() > 0);
  return stage_ == Stage::kDone;
}

StreamEncoder::Stage StreamEncoder::Step(RdbOutput& out) {
  switch (stage_) {
    case Stage::kRecords:
      return record_ ? WriteNode(out) : WriteCounters(out);
    case Stage::kGroup:
      return group_ != stream_.groups().end() ? StartGroup(out) : Stage::kDone;
    case Stage::kPending:
      return pending_ ? WritePending(out) : StartConsumers(out);
    case Stage::kConsumer:
      return consumer_ != group().consumers().end() ? StartConsumer(out) : EndGroup(out);
    case Stage::kOwned:
      return owned_ ? WriteOwned(out) : Stage::kConsumer;
    case Stage::kDone:
      break;
  }
  return Stage::kDone;
}

// A block becomes a node: an ID and names that its records build on, then the records.
StreamEncoder::Stage StreamEncoder::WriteNode(RdbOutput& out) {
  const StreamId base = record_.id();
  const size_t count = record_.records_in_block();
  names_.clear();
  record_.record().ForEachField(
      [this](std::string_view name, std::string_view /*value*/) { names_.push_back(name); });

  ListpackWriter node(node_);
  node.AddNumber(static_cast<int64_t>(count));
  node.AddNumber(0);  // deleted records
  node.AddNumber(std::ssize(names_));
  for (const std::string_view name : names_) node.Add(name);
  node.AddNumber(0);
  for (size_t i = 0; i < count; ++i, record_.Next())
    AddRecord(node, record_.record(), base, names_);

  out.Length(sizeof(StreamId));
  WriteRawId(out, base);
  out.Packing(node.Finish());
  return Stage::kRecords;
}

StreamEncoder::Stage StreamEncoder::WriteCounters(RdbOutput& out) const {
  const StreamRecords& records = stream_.records();
  out.Length(records.size());
  WriteId(out, records.last_id());
  WriteId(out, records.first_id());
  WriteId(out, records.max_deleted_id());
  out.Length(records.added());
  out.Length(stream_.groups().size());
  return Stage::kGroup;
}

StreamEncoder::Stage StreamEncoder::StartGroup(RdbOutput& out) {
  out.String(group_->first);
  WriteId(out, group().last_id);
  out.Length(group().entries_read.value_or(UINT64_MAX));
  out.Length(group().pending().size());
  pending_ = group().pending().First();
  return Stage::kPending;
}

StreamEncoder::Stage StreamEncoder::WritePending(RdbOutput& out) {
  WriteRawId(out, pending_->id);
  out.Fixed(pending_->delivered_at);
  out.Length(pending_->deliveries);
  pending_.Next();
  return Stage::kPending;
}

StreamEncoder::Stage StreamEncoder::StartConsumers(RdbOutput& out) {
  out.Length(group().consumers().size() + (group().pending().released_count() > 0 ? 1 : 0));
  consumer_ = group().consumers().begin();
  return Stage::kConsumer;
}

StreamEncoder::Stage StreamEncoder::StartConsumer(RdbOutput& out) {
  const StreamConsumer& consumer = (consumer_++)->second;
  WriteConsumer(out, consumer.name, consumer.seen_at, consumer.active_at, consumer.owned().size());
  owned_ = consumer.owned().First();
  return Stage::kOwned;
}

StreamEncoder::Stage StreamEncoder::WriteOwned(RdbOutput& out) {
  WriteRawId(out, owned_->id);
  owned_.Next();
  return Stage::kOwned;
}

StreamEncoder::Stage StreamEncoder::EndGroup(RdbOutput& out) {
  if (const size_t released = group().pending().released_count(); released > 0) {
    WriteConsumer(out, HolderOfReleased(group()), 0, StreamConsumer::kNeverActive, released);
    group().pending().ForEachByAge([&](const PendingEntry& entry) {
      if (entry.released()) WriteRawId(out, entry.id);
      return entry.released();
    });
  }
  ++group_;
  return Stage::kGroup;
}

}  // namespace keybell
