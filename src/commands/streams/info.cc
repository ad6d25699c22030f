#include <algorithm>

#include "commands/streams/commands.h"
#include "commands/streams/group_access.h"
#include "commands/streams/stream_arguments.h"
#include "commands/streams/stream_replies.h"

namespace keybell {
namespace {

// Writes a map's key, and returns where its value goes.
Reply Field(Reply reply, std::string_view name) {
  reply.Bulk(name);
  return reply;
}

Result<const Stream> ReadStream(Call& call) {
  KB_TRY(const auto stream, call.db.Read<Stream>(call.args[2]));
  if (!stream) return Error(kNoSuchKey);
  return *stream;
}

// Three fields.
void DescribeProgress(Reply reply, const ConsumerGroup& group, const StreamRecords& records) {
  const auto count_or_null = [reply](std::string_view name, std::optional<int64_t> count) {
    count ? Field(reply, name).Integer(*count) : Field(reply, name).Null();
  };
  ReplyId(Field(reply, "last-delivered-id"), group.last_id);
  count_or_null("entries-read", group.entries_read);
  count_or_null("lag", group.Lag(records));
}

// Starts a map that has `more` fields after these.
void DescribeCounters(Reply reply, const StreamRecords& records, size_t more) {
  // Clients expect the fields of idempotent producers, which read as in a stream that has none.
  constexpr std::pair<std::string_view, int64_t> kProducerFields[] = {
      {"idmp-duration", 100}, {"idmp-maxsize", 100}, {"pids-tracked", 0},
      {"iids-tracked", 0},    {"iids-added", 0},     {"iids-duplicates", 0}};

  reply.Map(7 + std::size(kProducerFields) + more);
  Field(reply, "length").Integer(records.size());
  Field(reply, "radix-tree-keys").Integer(records.block_count());
  Field(reply, "radix-tree-nodes").Integer(records.block_count());
  ReplyId(Field(reply, "last-generated-id"), records.last_id());
  ReplyId(Field(reply, "max-deleted-entry-id"), records.max_deleted_id());
  Field(reply, "entries-added").Integer(records.added());
  ReplyId(Field(reply, "recorded-first-entry-id"), records.first_id());
  for (const auto& [name, value] : kProducerFields) Field(reply, name).Integer(value);
}

// The group's first entries or, without repeating its name, those of one `owner`.
void DescribePending(Reply reply, const PendingList& pending, const StreamConsumer* owner,
                     size_t limit) {
  size_t left = std::min(limit, owner != nullptr ? owner->owned().size() : pending.size());
  Field(reply, "pending").Array(left);
  pending.ForEach(owner, StreamId(), [&](const PendingEntry& entry) {
    reply.Array(owner != nullptr ? 3 : 4);
    ReplyId(reply, entry.id);
    if (owner == nullptr) reply.Bulk(pending.OwnerName(entry));
    reply.Integer(entry.delivered_at);
    reply.Integer(entry.deliveries);
    return --left > 0;
  });
}

void DescribeConsumersInFull(Reply reply, const ConsumerGroup& group, size_t limit) {
  Field(reply, "consumers").Array(group.consumers().size());
  for (const auto& [name, consumer] : group.consumers()) {
    reply.Map(5);
    Field(reply, "name").Bulk(name);
    Field(reply, "seen-time").Integer(consumer.seen_at);
    Field(reply, "active-time").Integer(consumer.active_at);
    Field(reply, "pel-count").Integer(consumer.owned().size());
    DescribePending(reply, group.pending(), &consumer, limit);
  }
}

Replied DescribeInFull(Reply reply, const Stream& stream, size_t limit) {
  const StreamRecords& records = stream.records();
  DescribeCounters(reply, records, 2);
  ReplyRecords(Field(reply, "entries"), records.After(StreamId(), limit));
  Field(reply, "groups").Array(stream.groups().size());
  for (const auto& [name, group] : stream.groups()) {
    reply.Map(8);
    Field(reply, "name").Bulk(name);
    DescribeProgress(reply, group, records);
    Field(reply, "pel-count").Integer(group.pending().size());
    Field(reply, "nacked-count").Integer(group.pending().released_count());
    DescribePending(reply, group.pending(), nullptr, limit);
    DescribeConsumersInFull(reply, group, limit);
  }
  return {};
}

Replied DescribeBriefly(Reply reply, const Stream& stream) {
  const auto record_or_null = [reply](std::string_view name, const StreamRecords::Cursor& at) {
    return at ? ReplyRecord(Field(reply, name), at.record()) : Field(reply, name).Null();
  };
  DescribeCounters(reply, stream.records(), 3);
  Field(reply, "groups").Integer(stream.groups().size());
  record_or_null("first-entry", stream.records().First());
  return record_or_null("last-entry", stream.records().Last());
}

// XINFO STREAM key [FULL [COUNT count]]
Status StreamInfo(Call& call) {
  constexpr int64_t kDefaultCount = 10;

  KB_TRY(const Stream stream, ReadStream(call));
  ArgReader reader(call.args_from(3));
  if (!reader.more()) return DescribeBriefly(call.reply, stream);
  if (!reader.Accept("full")) return SubcommandSyntaxError(call);
  int64_t count = kDefaultCount;
  if (reader.rest().size() == 2 && reader.Accept("count")) count = reader.Integer();
  if (reader.more()) return SubcommandSyntaxError(call);
  KB_TRY(reader.Finish());
  if (count < 0) count = kDefaultCount;
  return DescribeInFull(call.reply, stream, count == 0 ? SIZE_MAX : count);
}

// XINFO GROUPS key
Status GroupsInfo(Call& call) {
  KB_TRY(const Stream stream, ReadStream(call));
  call.reply.Array(stream.groups().size());
  for (const auto& [name, group] : stream.groups()) {
    call.reply.Map(6);
    Field(call.reply, "name").Bulk(name);
    Field(call.reply, "consumers").Integer(group.consumers().size());
    Field(call.reply, "pending").Integer(group.pending().size());
    DescribeProgress(call.reply, group, stream.records());
  }
  return Ok();
}

// XINFO CONSUMERS key group
Status ConsumersInfo(Call& call) {
  KB_TRY(const Stream stream, ReadStream(call));
  const ConsumerGroup* group = stream.FindGroup(call.args[3]);
  if (group == nullptr) return NoSuchGroup(call);
  call.reply.Array(group->consumers().size());
  for (const auto& [name, consumer] : group->consumers()) {
    const bool was_active = consumer.active_at != StreamConsumer::kNeverActive;
    call.reply.Map(4);
    Field(call.reply, "name").Bulk(name);
    Field(call.reply, "pending").Integer(consumer.owned().size());
    Field(call.reply, "idle").Integer(Elapsed(consumer.seen_at, call.now()));
    Field(call.reply, "inactive")
        .Integer(was_active ? Elapsed(consumer.active_at, call.now()) : -1);
  }
  return Ok();
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"xinfo", nullptr, -2, 0, {}, {}, "Describes streams and their groups."},
    {"xinfo|stream", StreamInfo, -3, kReadOnly, {Key(2, kRO | kAccess)}, {},
     "Describes a stream; with FULL, its records and groups too."},
    {"xinfo|groups", GroupsInfo, 3, kReadOnly, {Key(2, kRO | kAccess)}, {},
     "Lists a stream's groups, and how far each has come."},
    {"xinfo|consumers", ConsumersInfo, 4, kReadOnly, {Key(2, kRO | kAccess)}, {},
     "Lists a group's consumers, and how long each has been quiet."},
};
// clang-format on

}  // namespace

void AddStreamInfoCommands(CommandTable& table) { table.Add(Group::kStream, kRows); }

}  // namespace keybell
