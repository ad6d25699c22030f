#include <algorithm>
#include <vector>

#include "commands/streams/commands.h"
#include "commands/streams/group_access.h"
#include "commands/streams/stream_arguments.h"
#include "commands/streams/stream_replies.h"

namespace keybell {
namespace {

// XACK key group id [id ...]
Status Acknowledge(Call& call) {
  KB_TRY(auto stream, ReadAndEdit(call));
  ConsumerGroup* group = FindGroup(call, stream);
  if (group == nullptr) return call.reply.Integer(0);
  KB_TRY(const auto ids, ToStreamIds(call.args_from(3)));

  int64_t acknowledged = 0;
  for (const StreamId id : ids) acknowledged += group->pending().Erase(id) ? 1 : 0;
  if (acknowledged > 0) stream.Commit(Event::kGroupProgress);
  return call.reply.Integer(acknowledged);
}

struct ReleaseRequest {
  Args ids;
  bool force = false;
  // The delivery count to set. Without one, `uncounted` deliveries are taken off.
  std::optional<int64_t> deliveries;
  int64_t uncounted = 0;
};

Result<ReleaseRequest> ToReleaseRequest(Args args) {
  ArgReader reader(args);
  ReleaseRequest request;
  if (reader.Accept("silent")) {
    request.uncounted = 1;
  } else if (reader.Accept("fatal")) {
    request.deliveries = INT64_MAX;
  } else if (!reader.Accept("fail")) {
    reader.Fail("ERR mode must be SILENT, FAIL, or FATAL");
  }
  while (reader.more()) {
    if (reader.Accept("ids", 1)) {
      const size_t count = reader.Take(
          ToIntegerIn(reader.Next(), 1, INT64_MAX, "ERR numids must be a positive integer"));
      if (count > reader.rest().size()) reader.Fail("ERR number of IDs doesn't match numids");
      request.ids = reader.Next(count);
    } else if (reader.Accept("force")) {
      request.force = true;
    } else if (reader.Accept("retrycount", 1)) {
      request.deliveries = reader.Integer();
      if (*request.deliveries < 0) reader.Fail("ERR Invalid RETRYCOUNT value, must be >= 0");
    } else {
      reader.Fail(Error("ERR Unrecognized XNACK option '{}'", UpToNul(reader.Next())));
    }
  }
  KB_TRY(reader.Finish());
  if (request.ids.empty()) return Error("ERR syntax error, expected IDS keyword");
  return request;
}

// XNACK key group SILENT|FAIL|FATAL IDS numids id [id ...] [RETRYCOUNT count] [FORCE]
Status Release(Call& call) {
  KB_TRY(auto stream, call.db.Edit<Stream>(call.key()));
  ConsumerGroup* group = FindGroup(call, stream);
  if (group == nullptr) return NoSuchKeyOrGroup(call);
  KB_TRY(const ReleaseRequest request, ToReleaseRequest(call.args_from(3)));
  KB_TRY(const auto ids, ToStreamIds(request.ids));

  GroupEffects effects(call, call.key(), call.args[2]);
  int64_t released = 0;
  for (const StreamId id : ids) {
    const auto entry = group->pending().Find(id);
    if (!entry && !(request.force && stream->records().Find(id))) continue;
    const int64_t counted = entry ? std::max<int64_t>(entry->deliveries - request.uncounted, 0) : 0;
    const PendingEntry unowned{.id = id, .deliveries = request.deliveries.value_or(counted)};
    group->pending().Put(unowned);
    effects.MadePending(*group, unowned);
    ++released;
  }
  effects.Finish();
  if (released > 0) stream.Commit(Event::kGroupProgress);
  return call.reply.Integer(released);
}

struct PendingQuery {
  int64_t min_idle = 0;
  StreamId low;
  StreamId high;
  int64_t count = 0;
  std::optional<std::string_view> consumer;
};

// Like Redis, it overlooks a few words after the consumer.
Result<PendingQuery> ToPendingQuery(Args args) {
  if (args.size() < 3 || args.size() > 6) return Error(kSyntaxError);
  PendingQuery query;
  if (EqualsIgnoringCase(args[0], "idle")) {
    KB_TRY(query.min_idle, ToInteger(args[1]));
    args = args.subspan(2);
    if (args.size() < 3) return Error(kSyntaxError);
  }
  KB_TRY(query.count, ToInteger(args[2]));
  KB_TRY(query.low, ToIntervalStart(args[0]));
  KB_TRY(query.high, ToIntervalEnd(args[1]));
  if (args.size() > 3) query.consumer = args[3];
  return query;
}

Replied ReplySummary(Reply reply, const ConsumerGroup& group) {
  const PendingList& pending = group.pending();
  reply.Array(4);
  reply.Integer(pending.size());
  if (pending.size() == 0) {
    reply.Null();
    reply.Null();
    return reply.NullArray();
  }
  ReplyId(reply, pending.First()->id);
  ReplyId(reply, pending.Last()->id);
  reply.Array(std::ranges::count_if(
      group.consumers(), [](const auto& named) { return !named.second.owned().empty(); }));
  for (const auto& [name, consumer] : group.consumers()) {
    if (consumer.owned().empty()) continue;
    reply.Array(2);
    reply.Bulk(name);
    reply.Bulk(NumberText(static_cast<int64_t>(consumer.owned().size())));
  }
  return {};
}

Replied ReplyEntries(Reply reply, const ConsumerGroup& group, const PendingQuery& query,
                     int64_t now) {
  const StreamConsumer* owner = query.consumer ? group.FindConsumer(*query.consumer) : nullptr;
  if (query.consumer && owner == nullptr) return reply.Array(0);
  std::vector<const PendingEntry*> entries;
  group.pending().ForEach(owner, query.low, [&](const PendingEntry& entry) {
    if (entry.id > query.high || std::ssize(entries) >= query.count) return false;
    if (HasIdled(entry, query.min_idle, now)) entries.push_back(&entry);
    return true;
  });
  reply.Array(entries.size());
  for (const PendingEntry* entry : entries) {
    reply.Array(4);
    ReplyId(reply, entry->id);
    reply.Bulk(group.pending().OwnerName(*entry));
    reply.Integer(entry->released() ? -1 : Elapsed(entry->delivered_at, now));
    reply.Integer(entry->deliveries);
  }
  return {};
}

// XPENDING key group [[IDLE min-idle-time] start end count [consumer]]
Status Pending(Call& call) {
  std::optional<PendingQuery> query;
  if (call.args.size() > 3) {
    KB_TRY(query, ToPendingQuery(call.args_from(3)));
  }
  KB_TRY(const auto stream, call.db.Read<Stream>(call.key()));
  const ConsumerGroup* group = stream ? stream->FindGroup(call.args[2]) : nullptr;
  if (group == nullptr) return NoSuchKeyOrGroup(call);
  return query ? ReplyEntries(call.reply, *group, *query, call.now())
               : ReplySummary(call.reply, *group);
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"xack", Acknowledge, -4, kWrite | kFast, {Key(1, kRW | kUpdate)}, {Event::kGroupProgress},
     "Marks a group's pending entries as done."},
    {"xnack", Release, -7, kWrite | kFast, {Key(1, kRW | kUpdate)}, {Event::kGroupProgress},
     "Hands pending entries back, for any consumer to claim at once."},
    {"xpending", Pending, -3, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Sums up or lists what a group has not acknowledged."},
};
// clang-format on

}  // namespace

void AddStreamPendingCommands(CommandTable& table) { table.Add(Group::kStream, kRows); }

}  // namespace keybell
