#include <algorithm>
#include <vector>

#include "commands/streams/commands.h"
#include "commands/streams/read_request.h"
#include "commands/streams/stream_arguments.h"
#include "commands/streams/stream_replies.h"

namespace keybell {
namespace {

// XLEN key
Status Length(Call& call) {
  KB_TRY(const auto stream, call.db.Read<Stream>(call.key()));
  return call.reply.Integer(stream ? stream->records().size() : 0);
}

// XRANGE key start end [COUNT count]
// XREVRANGE key end start [COUNT count]
template <bool kBackwards>
Status Range(Call& call) {
  KB_TRY(const StreamId low, ToIntervalStart(call.args[kBackwards ? 3 : 2]));
  KB_TRY(const StreamId high, ToIntervalEnd(call.args[kBackwards ? 2 : 3]));
  ArgReader reader(call.args_from(4));
  int64_t count = INT64_MAX;
  while (reader.Accept("count", 1)) count = reader.Integer();
  KB_TRY(reader.Finish());

  KB_TRY(const auto stream, call.db.Read<Stream>(call.key()));
  if (!stream) return call.reply.Array(0);
  if (count <= 0) return call.reply.NullArray();
  const StreamRecords& records = stream->records();
  return ReplyRecords(call.reply, kBackwards ? records.Descending(low, high, count)
                                             : records.Ascending(low, high, count));
}

// The ID above which XREAD reads. "$" asks for what is yet to come, and "+" for the last record.
Result<StreamId> ToPosition(std::string_view text, const std::optional<const Stream>& stream) {
  if (text == "$") return stream ? stream->records().last_id() : StreamId();
  if (text == "+") {
    if (!stream || stream->records().empty()) return StreamId();
    return *stream->records().Last().id().Previous();
  }
  if (text == ">") {
    return Error(
        "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> "
        "<consumer> option.");
  }
  return ToStreamId(text);
}

// "$" must go on meaning the ID that it meant at first.
Status BlockAt(Call& call, const ReadRequest& request, const std::vector<StreamId>& positions) {
  const std::vector<StreamIdText> texts(positions.begin(), positions.end());
  std::vector<std::string_view> words(call.args.begin(), call.args.end());
  const auto ids = std::span(words).last(texts.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] == "$") ids[i] = positions[i] == StreamId() ? kPlaceAtStart : texts[i].view();
  }
  return call.Block({request.keys, Type::kStream, *request.timeout, false, words});
}

// XREAD [COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]
Status Read(Call& call) {
  KB_TRY(const ReadRequest request, ToReadRequest(call, false));
  std::vector<StreamId> positions(request.keys.size());
  for (size_t i = 0; i < positions.size(); ++i) {
    KB_TRY(const auto stream, call.db.Read<Stream>(request.keys[i]));
    KB_TRY(positions[i], ToPosition(request.ids[i], stream));
  }

  StreamsReply reply(call, positions.size());
  for (size_t i = 0; i < positions.size() && !reply.overflowed(); ++i) {
    KB_TRY(const auto stream, call.db.Read<Stream>(request.keys[i]));
    if (!stream) continue;
    const auto range = stream->records().After(positions[i], request.count);
    if (range.size > 0) ReplyRecords(reply.Add(request.keys[i]), range);
  }
  if (reply.empty() && request.timeout && call.may_block()) {
    return BlockAt(call, request, positions);
  }
  return reply.Finish();
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"xlen", Length, 2, kReadOnly | kFast, {Key(1, kRO)}, {},
     "Counts a stream's records."},
    {"xrange", Range<false>, -4, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Gives the records between two IDs, oldest first."},
    {"xrevrange", Range<true>, -4, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Gives the records between two IDs, newest first."},
    {"xread", Read, -4, kReadOnly | kBlocking, {HalfAfter("STREAMS", 1, kRO | kAccess)}, {},
     "Gives the records of streams after given IDs, and can wait for some."},
};
// clang-format on

}  // namespace

void AddStreamReadCommands(CommandTable& table) { table.Add(Group::kStream, kRows); }

}  // namespace keybell
