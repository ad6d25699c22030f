#include <algorithm>

#include "commands/effects.h"
#include "commands/streams/commands.h"
#include "commands/streams/group_access.h"
#include "commands/streams/stream_arguments.h"

namespace keybell {
namespace {

struct GroupOptions {
  bool make_stream = false;
  std::optional<uint64_t> entries_read;
};

Result<GroupOptions> ToGroupOptions(const Call& call, bool creating) {
  ArgReader reader(call.args_from(5));
  GroupOptions options;
  while (reader.more()) {
    if (creating && reader.Accept("mkstream")) {
      options.make_stream = true;
    } else if (reader.Accept("entriesread", 1)) {
      const int64_t count = reader.Integer();
      // A count that has passed INT64_MAX is logged as negative.
      if (count < -1 && !IsReplayed(call)) {
        reader.Fail("ERR value for ENTRIESREAD must be positive or -1");
      }
      options.entries_read = count == -1 ? std::nullopt : std::optional<uint64_t>(count);
    } else {
      reader.Fail(SubcommandSyntaxError(call));
    }
  }
  KB_TRY(reader.Finish());
  return options;
}

Result<Handle<Stream>> EditStream(Call& call, bool make_stream = false) {
  KB_TRY(auto stream, call.db.Edit<Stream>(call.args[2]));
  if (stream) return stream;
  if (!make_stream) {
    return Error(
        "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to "
        "use the MKSTREAM option to create an empty stream automatically.");
  }
  stream.Create();
  stream->Start();
  return stream;
}

Result<ConsumerGroup*> GroupOf(const Call& call, Handle<Stream>& stream) {
  if (ConsumerGroup* group = stream->FindGroup(call.args[3])) return group;
  return NoSuchGroup(call);
}

GroupEffects EffectsOf(const Call& call) { return {call, call.args[2], call.args[3]}; }

void Place(ConsumerGroup& group, StreamId id, const GroupOptions& options,
           const StreamRecords& records) {
  group.last_id = id;
  group.entries_read = options.entries_read;
  if (group.entries_read > records.added()) group.entries_read = records.added();
}

// XGROUP CREATE key group id|$ [MKSTREAM] [ENTRIESREAD count]
Status Create(Call& call) {
  KB_TRY(const GroupOptions options, ToGroupOptions(call, true));
  KB_TRY(auto stream, EditStream(call, options.make_stream));
  if (call.args.size() > 8) return SubcommandSyntaxError(call);
  const StreamRecords& records = stream->records();
  KB_TRY(const StreamId id, call.args[4] == "$" ? records.last_id() : ToStreamId(call.args[4]));
  if (stream->FindGroup(call.args[3]) != nullptr) {
    return Error("BUSYGROUP Consumer Group name already exists");
  }
  ConsumerGroup& group = stream->AddGroup(call.args[3]);
  Place(group, id, options, records);
  stream.Commit(Event::kXgroupCreate);
  EffectsOf(call).Created(group);
  return call.reply.Ok();
}

// XGROUP SETID key group id|$ [ENTRIESREAD count]
Status SetId(Call& call) {
  KB_TRY(const GroupOptions options, ToGroupOptions(call, false));
  KB_TRY(auto stream, EditStream(call));
  KB_TRY(ConsumerGroup* const group, GroupOf(call, stream));
  if (call.args.size() > 7) return SubcommandSyntaxError(call);
  const StreamRecords& records = stream->records();
  KB_TRY(const StreamId id,
         call.args[4] == "$" ? records.last_id() : ToStreamIdOrExtreme(call.args[4]));
  Place(*group, id, options, records);
  stream.Commit(Event::kXgroupSetid);
  EffectsOf(call).Moved(*group, records);
  return call.reply.Ok();
}

// XGROUP DESTROY key group
Status Destroy(Call& call) {
  KB_TRY(auto stream, EditStream(call));
  if (!stream->RemoveGroup(call.args[3])) return call.reply.Integer(0);
  stream.Commit(Event::kXgroupDestroy);
  return call.reply.Integer(1);
}

// XGROUP CREATECONSUMER key group consumer
Status CreateConsumer(Call& call) {
  KB_TRY(auto stream, EditStream(call));
  KB_TRY(ConsumerGroup* const group, GroupOf(call, stream));
  if (group->FindConsumer(call.args[4]) != nullptr) return call.reply.Integer(0);
  Attend(stream, *group, call.args[4], call.now(), EffectsOf(call));
  return call.reply.Integer(1);
}

// XGROUP DELCONSUMER key group consumer
Status DeleteConsumer(Call& call) {
  KB_TRY(auto stream, EditStream(call));
  KB_TRY(ConsumerGroup* const group, GroupOf(call, stream));
  const std::optional<size_t> pending = group->RemoveConsumer(call.args[4]);
  if (pending) stream.Commit(Event::kXgroupDelconsumer);
  return call.reply.Integer(pending.value_or(0));
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"xgroup", nullptr, -2, 0, {}, {}, "Manages consumer groups."},
    {"xgroup|create", Create, -5, kWrite | kDenyOom, {Key(2, kRW | kInsert)},
     {Event::kXgroupCreate}, "Adds a consumer group to a stream."},
    {"xgroup|setid", SetId, -5, kWrite, {Key(2, kRW | kUpdate)},
     {Event::kXgroupSetid}, "Moves a group to another place in its stream."},
    {"xgroup|destroy", Destroy, 4, kWrite, {Key(2, kRW | kDelete)},
     {Event::kXgroupDestroy}, "Removes a group with its consumers and pending entries."},
    {"xgroup|createconsumer", CreateConsumer, 5, kWrite | kDenyOom, {Key(2, kRW | kInsert)},
     {Event::kXgroupCreateconsumer}, "Adds a consumer to a group."},
    {"xgroup|delconsumer", DeleteConsumer, 5, kWrite, {Key(2, kRW | kDelete)},
     {Event::kXgroupDelconsumer}, "Removes a consumer with its pending entries."},
};
// clang-format on

}  // namespace

void AddStreamGroupCommands(CommandTable& table) { table.Add(Group::kStream, kRows); }

}  // namespace keybell
