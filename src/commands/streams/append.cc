#include "commands/streams/commands.h"
#include "commands/streams/stream_arguments.h"
#include "commands/streams/stream_effects.h"

namespace keybell {
namespace {

constexpr std::string_view kNoIdempotence = "ERR idempotent stream producers are not supported";

// [KEEPREF | DELREF | ACKED] [MAXLEN | MINID [= | ~] threshold [LIMIT count]], in any order.
class TrimOptions {
 public:
  // Reads one of them, if one is next.
  bool Accept(ArgReader& reader) {
    if (reader.Accept("maxlen", 1)) {
      const int64_t length = reader.Take(ToInteger(ReadThreshold(reader)));
      if (length < 0) reader.Fail("ERR The MAXLEN argument must be >= 0.");
      rule_.max_length = length;
    } else if (reader.Accept("minid", 1)) {
      rule_.min_id = reader.Take(ToStreamId(ReadThreshold(reader)));
    } else if (reader.Accept("limit", 1)) {
      limit_ = reader.Integer();
      if (*limit_ < 0) reader.Fail("ERR The LIMIT argument must be >= 0.");
    } else {
      return AcceptReferences(reader, references_);
    }
    return true;
  }

  Status Finish(const Call& call, bool required) {
    // Redis and Valkey log a trim as exact, but leave its LIMIT standing.
    if (limit_ && !rule_.whole_blocks_only && IsReplayed(call)) limit_.reset();
    if (limit_ > 0 && !has_threshold_) {
      return Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy");
    }
    if (required && !has_threshold_) {
      return Error("ERR syntax error, XTRIM must be called with a trimming strategy");
    }
    if (limit_ && !rule_.whole_blocks_only) {
      return Error("ERR syntax error, LIMIT cannot be used without the special ~ option");
    }
    if (rule_.whole_blocks_only && limit_ != 0) rule_.limit = limit_.value_or(kDefaultLimit);
    return Ok();
  }

  // Returns how many records went.
  size_t Apply(const Call& call, Handle<Stream>& stream) const {
    if (!has_threshold_) return 0;
    const size_t removed =
        TrimAndLog(call, *stream, rule_, references_.value_or(References::kKeep));
    if (removed > 0) stream.Commit(Event::kXtrim);
    return removed;
  }

 private:
  static constexpr int64_t kDefaultLimit = 100 * StreamBlock::kMaxRecords;

  std::string_view ReadThreshold(ArgReader& reader) {
    if (std::exchange(has_threshold_, true)) {
      reader.Fail("ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
    }
    rule_.whole_blocks_only = reader.Accept("~", 1);
    if (!rule_.whole_blocks_only) reader.Accept("=", 1);
    return reader.Next();
  }

  TrimRule rule_;
  std::optional<References> references_;
  std::optional<int64_t> limit_;
  bool has_threshold_ = false;
};

// What XADD's ID leaves to the server: everything ("*"), the sequence ("5-*"), or nothing.
struct WantedId {
  StreamId id;
  bool has_time = false;
  bool has_sequence = false;
};

Result<WantedId> ToWantedId(std::string_view text) {
  if (text == "*") return WantedId();
  const bool has_sequence = !text.ends_with("-*") || text.find('-') != text.size() - 2;
  if (!has_sequence) text.remove_suffix(2);
  KB_TRY(const StreamId id, ToStreamId(text));
  return WantedId{id, true, has_sequence};
}

Result<StreamId> ChooseId(const WantedId& wanted, const StreamRecords& records, int64_t now) {
  const StreamId last = records.last_id();
  if (last == StreamId::Max()) {
    return Error("ERR The stream has exhausted the last possible ID, unable to add more items");
  }
  if (!wanted.has_time) return records.NextId(now);
  const StreamId id = wanted.has_sequence ? wanted.id : records.NextId(wanted.id.time);
  if (id <= last || id.time != wanted.id.time) {
    return Error(
        "ERR The ID specified in XADD is equal or smaller than the target stream top item");
  }
  return id;
}

// XADD key [NOMKSTREAM] [trim options] id field value [field value ...]
[[gnu::flatten]] Status Add(Call& call) {
  ArgReader reader(call.args_from(2));
  TrimOptions trim;
  bool may_create = true;
  std::optional<WantedId> wanted;
  Args fields;
  while (reader.more()) {
    if (trim.Accept(reader)) continue;
    if (reader.Accept("nomkstream")) {
      may_create = false;
    } else if (reader.Accept("idmp", 2) || reader.Accept("idmpauto", 1)) {
      reader.Fail(kNoIdempotence);
    } else {
      wanted = reader.Take(ToWantedId(reader.Next()));
      fields = reader.Next(reader.rest().size());
    }
  }
  KB_TRY(reader.Finish());
  KB_TRY(trim.Finish(call, false));
  if (fields.empty() || fields.size() % 2 != 0) return WrongArity(call.command.name);
  if (wanted->has_sequence && wanted->id == StreamId()) {
    return Error("ERR The ID specified in XADD must be greater than 0-0");
  }

  KB_TRY(auto stream, call.db.Edit<Stream>(call.key()));
  if (!stream) {
    if (!may_create) return call.reply.Null();
    stream.Create();
    stream->Start();
  }
  KB_TRY(const StreamId id, ChooseId(*wanted, stream->records(), call.now()));
  stream->records().Append(id, fields);
  stream.Commit(Event::kXadd);
  const StreamIdText text(id);
  LogJoined(call, {"XADD", call.key(), text.view()}, fields);
  trim.Apply(call, stream);
  return call.reply.Bulk(text.view());
}

// XTRIM key trim options
Status Trim(Call& call) {
  ArgReader reader(call.args_from(2));
  TrimOptions trim;
  while (reader.more()) {
    if (!trim.Accept(reader)) reader.Fail();
  }
  KB_TRY(reader.Finish());
  KB_TRY(trim.Finish(call, true));
  KB_TRY(auto stream, call.db.Edit<Stream>(call.key()));
  return call.reply.Integer(stream ? trim.Apply(call, stream) : 0);
}

// XSETID key last-id [ENTRIESADDED count] [MAXDELETEDID id]
Status SetId(Call& call) {
  KB_TRY(const StreamId id, ToStreamId(call.args[2]));
  ArgReader reader(call.args_from(3));
  std::optional<uint64_t> added;
  std::optional<StreamId> max_deleted;
  while (reader.more()) {
    if (reader.Accept("entriesadded", 1)) {
      const int64_t count = reader.Integer();
      // A count that has passed INT64_MAX is logged as negative.
      if (count < 0 && !IsReplayed(call)) reader.Fail("ERR entries_added must be positive");
      added = count;
    } else if (reader.Accept("maxdeletedid", 1)) {
      const std::string_view text = reader.Next();
      const StreamId given = reader.Take(ToStreamId(text));
      max_deleted = given == StreamId() ? std::nullopt : std::optional(given);
      if (StandsForNoDeletions(call, text)) {
        max_deleted = StreamId();
      } else if (id < given) {
        reader.Fail(
            "ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id");
      }
    } else {
      reader.Fail();
    }
  }
  KB_TRY(reader.Finish());

  KB_TRY(auto stream, call.db.Edit<Stream>(call.key()));
  if (!stream) return Error(kNoSuchKey);
  StreamRecords& records = stream->records();
  if (id < records.max_deleted_id()) {
    return Error("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id");
  }
  if (!records.empty() && id < records.Last().id()) {
    return Error("ERR The ID specified in XSETID is smaller than the target stream top item");
  }
  if (added && *added < records.size()) {
    return Error(
        "ERR The entries_added specified in XSETID is smaller than the target stream length");
  }
  records.SetCounters(id, added.value_or(records.added()),
                      max_deleted.value_or(records.max_deleted_id()));
  LogCounters(call, records);
  stream.Commit(Event::kXsetid);
  return call.reply.Ok();
}

Status RefuseIdempotence(Call& /*call*/) { return Error(kNoIdempotence); }

// clang-format off
constexpr CommandRow kRows[] = {
    {"xadd", Add, -5, kWrite | kDenyOom | kFast, {Key(1, kRW | kUpdate)},
     {Event::kXadd, Event::kXtrim}, "Appends a record to a stream, and can trim the stream."},
    {"xtrim", Trim, -4, kWrite, {Key(1, kRW | kDelete)}, {Event::kXtrim},
     "Removes a stream's oldest records."},
    {"xsetid", SetId, -3, kWrite | kDenyOom | kFast, {Key(1, kRW | kUpdate)}, {Event::kXsetid},
     "Sets a stream's last ID and its counters."},
    {"xcfgset", RefuseIdempotence, -2, kWrite | kFast, {Key(1, kRW | kUpdate)}, {},
     "Fails, since idempotent producers are not supported."},
    {"xidmprecord", RefuseIdempotence, 5, kWrite | kDenyOom | kFast, {Key(1, kRW | kUpdate)}, {},
     "Fails, since idempotent producers are not supported."},
};
// clang-format on

}  // namespace

void AddStreamAppendCommands(CommandTable& table) { table.Add(Group::kStream, kRows); }

}  // namespace keybell
