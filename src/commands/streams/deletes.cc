#include <vector>

#include "commands/streams/commands.h"
#include "commands/streams/group_access.h"
#include "commands/streams/stream_arguments.h"

namespace keybell {
namespace {

// What XDELEX and XACKDEL answer for each ID.
enum Outcome : int8_t { kNotFound = -1, kDeleted = 1, kStillNeeded = 2 };

// [KEEPREF | DELREF | ACKED] IDS numids id [id ...]
struct DeleteRequest {
  References references;
  Args ids;
};

Result<DeleteRequest> ToDeleteRequest(Args args) {
  ArgReader reader(args);
  std::optional<References> references;
  Args ids;
  while (reader.more()) {
    if (reader.Accept("ids", 1)) {
      const size_t count = reader.Take(
          ToIntegerIn(reader.Next(), 1, INT64_MAX, "ERR Number of IDs must be a positive integer"));
      if (count > reader.rest().size()) {
        reader.Fail("ERR The `numids` parameter must match the number of arguments");
      }
      ids = reader.Next(count);
    } else if (!AcceptReferences(reader, references)) {
      reader.Fail();
    }
  }
  KB_TRY(reader.Finish());
  if (ids.empty()) return Error("ERR IDS option is required");
  return DeleteRequest{references.value_or(References::kKeep), ids};
}

Replied ReplyNoneFound(Reply reply, const DeleteRequest& request) {
  reply.Array(request.ids.size());
  for (size_t i = 0; i < request.ids.size(); ++i) reply.Integer(kNotFound);
  return {};
}

// With a `group`, only its pending entries count as found, and they are acknowledged first.
Status DeleteEach(Call& call, Handle<Stream>& stream, const DeleteRequest& request,
                  ConsumerGroup* group) {
  KB_TRY(const auto ids, ToStreamIds(request.ids));
  std::vector<StreamId> acknowledged;
  std::vector<StreamId> deleted;
  bool forgot = false;
  const auto remove = [&](StreamId id) {
    if (group != nullptr) {
      if (!group->pending().Erase(id)) return kNotFound;
      acknowledged.push_back(id);
    }
    if (request.references == References::kRespect && stream->IsNeeded(id)) return kStillNeeded;
    if (request.references == References::kDelete) {
      LogForgetting(call, *stream, id);
      forgot |= stream->ForgetPending(id);
    }
    if (!stream->records().Delete(id)) return group != nullptr ? kDeleted : kNotFound;
    deleted.push_back(id);
    return kDeleted;
  };
  call.reply.Array(ids.size());
  for (const StreamId id : ids) call.reply.Integer(remove(id));
  if (forgot || !acknowledged.empty()) stream.Commit(Event::kGroupProgress);
  if (!deleted.empty()) stream.Commit(Event::kXdel);
  GroupEffects(call, call.key(), call.args[2]).Acknowledged(acknowledged);
  LogDeletions(call, deleted);
  return Ok();
}

// XDEL key id [id ...]
Status Delete(Call& call) {
  KB_TRY(auto stream, call.db.Edit<Stream>(call.key()));
  if (!stream) return call.reply.Integer(0);
  KB_TRY(const auto ids, ToStreamIds(call.args_from(2)));

  int64_t deleted = 0;
  for (const StreamId id : ids) deleted += stream->records().Delete(id) ? 1 : 0;
  if (deleted > 0) stream.Commit(Event::kXdel);
  return call.reply.Integer(deleted);
}

// XDELEX key [KEEPREF | DELREF | ACKED] IDS numids id [id ...]
Status DeleteWithOptions(Call& call) {
  KB_TRY(auto stream, call.db.Edit<Stream>(call.key()));
  KB_TRY(const DeleteRequest request, ToDeleteRequest(call.args_from(2)));
  if (!stream) return ReplyNoneFound(call.reply, request);
  return DeleteEach(call, stream, request, nullptr);
}

// XACKDEL key group [KEEPREF | DELREF | ACKED] IDS numids id [id ...]
Status AcknowledgeAndDelete(Call& call) {
  KB_TRY(auto stream, ReadAndEdit(call));
  KB_TRY(const DeleteRequest request, ToDeleteRequest(call.args_from(3)));
  ConsumerGroup* group = FindGroup(call, stream);
  if (group == nullptr) return ReplyNoneFound(call.reply, request);
  return DeleteEach(call, stream, request, group);
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"xdel", Delete, -3, kWrite | kFast, {Key(1, kRW | kDelete)}, {Event::kXdel},
     "Deletes records from a stream."},
    {"xdelex", DeleteWithOptions, -5, kWrite | kFast, {Key(1, kRW | kDelete)},
     {Event::kXdel, Event::kGroupProgress},
     "Deletes records, with a choice of what that means for groups."},
    {"xackdel", AcknowledgeAndDelete, -6, kWrite | kFast, {Key(1, kRW | kUpdate | kDelete)},
     {Event::kXdel, Event::kGroupProgress},
     "Acknowledges pending entries and deletes their records."},
};
// clang-format on

}  // namespace

void AddStreamDeleteCommands(CommandTable& table) { table.Add(Group::kStream, kRows); }

}  // namespace keybell
