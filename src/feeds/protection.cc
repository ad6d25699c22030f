#include "feeds/protection.h"

#include <algorithm>

#include "base/text.h"
#include "commands/effects.h"
#include "commands/streams/read_request.h"
#include "commands/streams/stream_arguments.h"
#include "feeds/written_keys.h"

namespace keybell {
namespace {

bool OnlyChangesGroups(const Command& command) {
  constexpr std::string_view kNames[] = {"xreadgroup", "xack", "xnack", "xclaim", "xautoclaim"};
  return std::ranges::count(kNames, command.name) > 0 || command.name.starts_with("xgroup|");
}

// XGROUP DELCONSUMER key group consumer
Status CheckConsumerIsDone(const Call& call, const Feed& feed) {
  const Stream stream = feed.stream();
  const ConsumerGroup* group = stream.FindGroup(call.args[3]);
  const StreamConsumer* consumer = group != nullptr ? group->FindConsumer(call.args[4]) : nullptr;
  if (consumer == nullptr || consumer->owned().empty()) return Ok();
  return Error(
      "ERR this consumer of feed {} has {} pending records, which would be lost. Acknowledge them, "
      "or give them to another consumer with XAUTOCLAIM",
      Quote(feed.name()), consumer->owned().size());
}

Status CheckWrite(const Call& call, const Feed& feed) {
  // Records and trims come back as these, and none of them can take the stream away.
  if (IsReplayed(call) && call.command.group == Group::kStream) return Ok();
  if (call.command.name == "xgroup|delconsumer") return CheckConsumerIsDone(call, feed);
  if (call.command.group == Group::kFeed || OnlyChangesGroups(call.command)) return Ok();
  return Error(
      "ERR {} is a feed, which {} cannot change. The server adds and trims its records, and only "
      "FEED.DROP removes it",
      Quote(feed.name()), ToUpper(call.command.name));
}

// SWAPDB index index
Status CheckSwap(const Call& call, const FeedCatalog& catalog) {
  for (const std::string_view text : call.args_from(1)) {
    const int64_t db = ParseInteger(text).value_or(-1);
    if (db < 0 || db > INT32_MAX || call.args[1] == call.args[2]) continue;
    if (const auto feeds = catalog.In(static_cast<int>(db)); !feeds.empty()) {
      return Error("ERR database {} cannot be swapped while it has a feed, such as {}", db,
                   Quote(feeds.front()->name()));
    }
  }
  return Ok();
}

Status CheckPlaces(const Call& call, const FeedCatalog& catalog) {
  KB_TRY(const ReadRequest request, ToReadRequest(call, false));
  // What expires on the way could trim a feed after its check.
  for (const std::string_view key : request.keys) call.db.Peek(key);
  for (size_t i = 0; i < request.keys.size(); ++i) {
    const Feed* feed = catalog.Find(call.db.index(), request.keys[i]);
    if (feed == nullptr || request.ids[i].find('-') == std::string_view::npos) continue;
    const StreamId place = ParseStreamId(request.ids[i]).value_or(StreamId());
    if (place == StreamId() && request.ids[i] != kPlaceAtStart) continue;
    const std::optional<StreamId> next = feed->GapAfter(place);
    if (!next) continue;
    return Error(
        "FEEDGAP feed {} cannot go on from {}: records were trimmed, or lost in a failover. Go on "
        "from {}",
        Quote(feed->name()), StreamIdText(place).view(), StreamIdText(*next).view());
  }
  return Ok();
}

}  // namespace

Status CheckAgainstFeeds(const Call& call, const FeedCatalog& catalog) {
  const Command& command = call.command;
  if (!command.Has(kWrite)) return command.name == "xread" ? CheckPlaces(call, catalog) : Ok();
  if (command.name == "swapdb") return CheckSwap(call, catalog);
  Status refusal;
  ForEachWrittenKey(call.db.index(), command, call.args, [&](const WrittenKey& key) {
    const Feed* feed = catalog.Find(key.db, key.name);
    if (feed != nullptr && refusal.ok()) refusal = CheckWrite(call, *feed);
  });
  return refusal;
}

}  // namespace keybell
