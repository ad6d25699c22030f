#include "commands/bloom/commands.h"
#include "commands/bloom/filters.h"
#include "engine/call.h"
#include "types/bloom_header.h"

namespace keybell {
namespace {

constexpr size_t kMaxChunkSize = 16 * kMiB;
constexpr std::string_view kBadData = "ERR received bad data";

// The cursor that comes with the header. Each chunk of bits adds its size.
constexpr int64_t kHeaderCursor = 1;

Status ReplyWithChunk(Call& call, int64_t cursor, std::string_view chunk) {
  call.reply.Array(2);
  call.reply.Integer(cursor);
  return call.reply.Bulk(chunk);
}

// BF.SCANDUMP key cursor
Status ScanDump(Call& call) {
  KB_TRY(const auto bloom, call.db.Read<Bloom>(call.key()));
  if (!bloom) return Error(kNoFilter);
  KB_TRY(const int64_t cursor, ToInteger(call.args[2], "Second argument must be numeric"));
  const BloomFilter& filter = bloom->filter();
  if (cursor == 0) return ReplyWithChunk(call, kHeaderCursor, WriteBloomHeader(filter.plan()));

  const std::span<const char> rest =
      filter.BytesFrom(static_cast<uint64_t>(cursor) - kHeaderCursor);
  const size_t size = std::min({rest.size(), kMaxChunkSize, call.max_string_size()});
  return ReplyWithChunk(call, size > 0 ? cursor + size : 0, {rest.data(), size});
}

Status LoadBits(BloomFilter& filter, int64_t cursor, std::string_view chunk) {
  if (cursor < kHeaderCursor + std::ssize(chunk)) return Error(kBadData);
  const std::span<char> room = filter.BytesFrom(cursor - kHeaderCursor - chunk.size());
  if (room.empty()) return Error("ERR invalid offset - no link found");
  if (room.size() < chunk.size()) return Error("ERR invalid chunk - Too big for current filter");
  CopyTo(room.data(), chunk);
  return Ok();
}

// BF.LOADCHUNK key cursor chunk
Status LoadChunk(Call& call) {
  KB_TRY(const int64_t cursor, ToInteger(call.args[2], "ERR Second argument must be numeric"));
  const std::string_view chunk = call.args[3];
  KB_TRY(auto bloom, call.db.Edit<Bloom>(call.key()));
  if (bloom) {
    KB_TRY(LoadBits(bloom->filter(), cursor, chunk));
  } else {
    if (cursor != kHeaderCursor) return Error(kNoFilter);
    const std::optional<BloomPlan> plan = ReadBloomHeader(chunk);
    if (!plan) return Error(kBadData);
    KB_TRY(CreateFilter(call, bloom, *plan));
  }
  if (!chunk.empty()) bloom.Commit(Event::kBfLoadchunk);
  return call.reply.Ok();
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"bf.scandump", ScanDump, 3, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Gives a Bloom filter in chunks, one for each call."},
    {"bf.loadchunk", LoadChunk, 4, kWrite | kDenyOom, {Key(1, kRW | kUpdate)},
     {Event::kBfLoadchunk}, "Rebuilds a Bloom filter from the chunks of BF.SCANDUMP."},
};
// clang-format on

}  // namespace

void AddBloomChunkCommands(CommandTable& table) { table.Add(Group::kBloom, kRows); }

}  // namespace keybell
