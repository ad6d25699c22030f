#include "feeds/feed_commands.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "engine/engine.h"
#include "engine/memory/memory_limit.h"
#include "feeds/authority.h"
#include "feeds/feeds.h"
#include "feeds/reports.h"

namespace keybell {
namespace {

constexpr size_t kMaxNameSize = FeedEditor::kMaxNameSize;

Feeds& FeedsOf(const Call& call) { return *static_cast<Feeds*>(call.command.owner); }

Feed* FindFeed(const Call& call) {
  return FeedsOf(call).catalog().Find(call.db.index(), call.key());
}

Status CheckIsPrimary(const Call& call) {
  if (FeedsOf(call).recorder().makes_records()) return Ok();
  return Error("READONLY feeds are defined on the primary");
}

// Whoever can read the feed sees what it covers.
void ForEachCovered(Args args, PatternVisitor visit) {
  static constexpr std::string_view kDefault = "*";
  const Result<FeedRequest> request = FeedRequest::Parse(args.subspan(2));
  if (!request.ok()) return;
  const auto visit_all = [&](const std::vector<std::string>& patterns, bool of_channels) {
    for (const std::string& pattern : patterns) {
      const auto word = std::ranges::find(args, pattern);
      visit(word != args.end() ? *word : kDefault, of_channels);
    }
  };
  visit_all(request->definition.matches, false);
  visit_all(request->definition.channels, true);
}

Result<Feed*> AddFeed(const Call& call, FeedDefinition definition) {
  if (FeedsOf(call).catalog().all().size() >= FeedCatalog::kMaxFeeds) {
    return Error("ERR a server has at most {} feeds", FeedCatalog::kMaxFeeds);
  }
  return FeedsOf(call).editor().Add(call.db.index(), call.key(), std::move(definition));
}

// FEED.CREATE key [MATCH pattern]... [EXCLUDE pattern]... [CHANNEL pattern]... [EVENT name]...
//                 [VALUES NEW|OLD|BOTH] [GROUP name]... [RETAIN seconds] [MAXBYTES size]
//                 [MAXVALUE size] [ONFULL REJECT|DROP] [REPLACE]
Status Create(Call& call) {
  Feeds& feeds = FeedsOf(call);
  KB_TRY(FeedRequest request, FeedRequest::Parse(call.args_from(2)));
  if (call.key().size() > kMaxNameSize) {
    return Error("ERR a feed's name has at most {} bytes", kMaxNameSize);
  }
  if (feeds.authority() != nullptr) return feeds.authority()->Create(call, std::move(request));
  KB_TRY(CheckIsPrimary(call));
  if (Status logged = feeds.stored().CheckLog("a feed"); !logged.ok()) {
    return Error("ERR {}", logged.message());
  }

  const uint64_t edits = call.engine.keyspace().edits();
  Feed* feed = FindFeed(call);
  if (feed == nullptr) {
    KB_TRY(feed, AddFeed(call, std::move(request.definition)));
  } else if (request.replace) {
    feeds.editor().Redefine(*feed, std::move(request.definition));
  } else {
    KB_TRY(request.definition.CheckRepeats(feed->name(), feed->definition(),
                                           call.engine.memory_limit().limit()));
  }
  feeds.editor().AddGroups(*feed, request.groups);
  if (call.engine.keyspace().edits() != edits) call.engine.holds().AwaitSync(call.client);
  return call.reply.Ok();
}

// FEED.DROP key
Status Drop(Call& call) {
  if (FeedAuthority* authority = FeedsOf(call).authority()) return authority->Drop(call);
  KB_TRY(CheckIsPrimary(call));
  Feed* feed = FindFeed(call);
  if (feed == nullptr) return call.reply.Integer(0);
  FeedsOf(call).editor().Drop(*feed);
  call.engine.holds().AwaitSync(call.client);
  return call.reply.Integer(1);
}

// FEED.LIST
Status List(Call& call) {
  if (FeedAuthority* authority = FeedsOf(call).authority()) return authority->List(call);
  const FeedCatalog::Found feeds = FeedsOf(call).catalog().In(call.db.index());
  call.reply.Array(feeds.size());
  for (const Feed* feed : feeds) call.reply.Bulk(feed->name());
  return Ok();
}

// FEED.PARTITIONS key
Status ListPartitions(Call& call) {
  if (FeedAuthority* authority = FeedsOf(call).authority()) return authority->ListPartitions(call);
  if (FindFeed(call) == nullptr) return Error(kNoSuchFeed);
  return call.reply.BulkArray(call.args_from(1));
}

// FEED.INFO key
Status Describe(Call& call) {
  const Feed* feed = FindFeed(call);
  FeedAuthority* authority = FeedsOf(call).authority();
  if (feed == nullptr) return authority != nullptr ? authority->Describe(call) : Error(kNoSuchFeed);
  ReplyFeedInfo(call.reply, *feed, FeedsOf(call).stored().durable(), call.now());
  return Ok();
}

// FEED.CREATE is no kDenyOom: applications repeat it at start-up, and it is a way out of a full
// memory.
// clang-format off
constexpr CommandRow kRows[] = {
    {"feed.create", Create, -2, kWrite, {Key(1, kRW | kInsert | kUpdate)}, {},
     "Defines a stream that the server fills with events.", 0, ForEachCovered},
    {"feed.drop", Drop, 2, kWrite, {Key(1, kRM | kDelete)}, {},
     "Removes a feed with its records and groups."},
    {"feed.list", List, 1, kReadOnly, {}, {},
     "Names the feeds of the database."},
    {"feed.partitions", ListPartitions, 2, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Names the streams that hold a feed's records."},
    {"feed.info", Describe, 2, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Gives a feed's definition and size, and how far behind its groups are."},
};
// clang-format on

}  // namespace

void AddFeedCommands(CommandTable& table, Feeds& feeds) { table.Add(Group::kFeed, kRows, &feeds); }

}  // namespace keybell
