#include "feeds/feed_commands.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "engine/acl/acl.h"
#include "engine/engine.h"
#include "engine/memory/memory_limit.h"
#include "feeds/adoption.h"
#include "feeds/feeds.h"
#include "feeds/notes.h"
#include "feeds/reports.h"

namespace keybell {
namespace {

constexpr size_t kMaxNameSize = kKiB;

Feeds& FeedsOf(const Call& call) { return *static_cast<Feeds*>(call.command.owner); }

Feed* FindFeed(const Call& call) {
  return FeedsOf(call).catalog().Find(call.db.index(), call.key());
}

// A feed raises no events, but is watched, tracked and waited for like any stream.
void CommitQuietly(const Call& call, Event event) {
  call.engine.keyspace().CountEdit();
  call.engine.keyspace().observers().Relay({event, Type::kStream, call.db.index(), call.key()});
  FeedsOf(call).unsynced().Add(HashBytes(call.key()));
  call.engine.holds().AwaitSync(call.client);
}

Status CheckIsPrimary(const Call& call) {
  if (FeedsOf(call).recorder().makes_records()) return Ok();
  return Error("READONLY feeds are defined on the primary");
}

// Whoever can read the feed sees what it covers.
Status CheckMaySee(const Call& call, const FeedDefinition& definition) {
  const User* user = call.client.principal().user;
  if (user == nullptr) return Ok();
  const auto refusal = [](std::string_view option, std::string_view pattern) {
    return Error("NOPERM {} {} needs permission to read all that it can match", option,
                 Quote(pattern.substr(0, kMaxNameSize)));
  };
  for (const std::string& pattern : definition.matches) {
    if (!Acl::MayReadAll(*user, pattern, &call.command)) return refusal("MATCH", pattern);
  }
  for (const std::string& pattern : definition.channels) {
    if (!Acl::MayHearAll(*user, pattern, &call.command)) return refusal("CHANNEL", pattern);
  }
  return Ok();
}

Result<Feed*> AddFeed(const Call& call, FeedDefinition definition) {
  FeedCatalog& catalog = FeedsOf(call).catalog();
  if (call.key().size() > kMaxNameSize) {
    return Error("ERR a feed's name has at most {} bytes", kMaxNameSize);
  }
  if (catalog.all().size() >= FeedCatalog::kMaxFeeds) {
    return Error("ERR a server has at most {} feeds", FeedCatalog::kMaxFeeds);
  }
  const Entry* existing = call.db.Peek(call.key());
  if (existing != nullptr) KB_TRY(CheckAdoptable(*existing));

  Feed& feed = catalog.Define(call.db.index(), call.key(), std::move(definition));
  if (existing == nullptr) {
    OwnedValue stream(Type::kStream);
    Value value = stream.value();
    Stream(value).Start();
    call.db.Open(call.key()).Put(std::move(stream));
    // No one command makes an empty stream.
    call.LogAs({"XGROUP", "CREATE", call.key(), "", "0", "MKSTREAM"});
    call.LogAs({"XGROUP", "DESTROY", call.key(), ""});
  } else {
    Adopt(call, feed);
  }
  feed.Edit().records().KeepTight();
  return &feed;
}

// FEED.CREATE key [MATCH pattern]... [EXCLUDE pattern]... [CHANNEL pattern]... [EVENT name]...
//                 [VALUES NEW|OLD|BOTH] [GROUP name]... [RETAIN seconds] [MAXBYTES size]
//                 [MAXVALUE size] [ONFULL REJECT|DROP] [REPLACE]
Status Create(Call& call) {
  Feeds& feeds = FeedsOf(call);
  KB_TRY(FeedRequest request, FeedRequest::Parse(call.args_from(2)));
  KB_TRY(CheckMaySee(call, request.definition));
  KB_TRY(CheckIsPrimary(call));
  if (Status logged = feeds.stored().CheckLog("a feed"); !logged.ok()) {
    return Error("ERR {}", logged.message());
  }

  Feed* feed = FindFeed(call);
  bool defines = feed == nullptr;
  if (feed == nullptr) {
    KB_TRY(feed, AddFeed(call, std::move(request.definition)));
  } else if (request.replace) {
    defines = request.definition.Words() != feed->definition().Words();
    if (defines) feeds.recorder().ExpireOverdue(feed->db());
    if (defines) feeds.catalog().Define(feed->db(), feed->name(), std::move(request.definition));
  } else if (const std::string_view option = feed->definition().DifferenceFrom(
                 request.definition, call.engine.memory_limit().limit());
             !option.empty()) {
    return Error(
        "ERR feed {} exists with another {}. Add REPLACE to change it, which keeps its records",
        Quote(feed->name()), option);
  }
  if (defines) call.LogAs({"PING", DefinitionNote(*feed)});

  bool adds_a_group = false;
  for (const std::string_view group : request.groups) {
    if (feed->stream().FindGroup(group) != nullptr) continue;
    feed->Edit().AddGroup(group);
    call.LogAs({"XGROUP", "CREATE", call.key(), group, "0"});
    adds_a_group = true;
  }
  if (adds_a_group) feed->GroupsChanged();
  if (defines || adds_a_group) CommitQuietly(call, Event::kXgroupCreate);
  return call.reply.Ok();
}

// FEED.DROP key
Status Drop(Call& call) {
  KB_TRY(CheckIsPrimary(call));
  Feed* feed = FindFeed(call);
  if (feed == nullptr) return call.reply.Integer(0);
  call.LogAs({"PING", DropNote(*feed)});
  call.LogAs({"DEL", call.key()});
  OwnedValue stream = call.db.Open(call.key()).Take();
  call.db.store().Discard(std::unique_ptr<Object>(&stream.value().object()));
  stream.Forget();
  CommitQuietly(call, Event::kDel);
  FeedsOf(call).catalog().Remove(*feed);
  return call.reply.Integer(1);
}

// FEED.LIST
Status List(Call& call) {
  const FeedCatalog::Found feeds = FeedsOf(call).catalog().In(call.db.index());
  call.reply.Array(feeds.size());
  for (const Feed* feed : feeds) call.reply.Bulk(feed->name());
  return Ok();
}

// FEED.INFO key
Status Describe(Call& call) {
  const Feed* feed = FindFeed(call);
  if (feed == nullptr) return Error("ERR no such feed");
  ReplyFeedInfo(call.reply, *feed, FeedsOf(call).stored().durable(), call.now());
  return Ok();
}

// FEED.CREATE is no kDenyOom: applications repeat it at start-up, and it is a way out of a full
// memory.
// clang-format off
constexpr CommandRow kRows[] = {
    {"feed.create", Create, -2, kWrite, {Key(1, kRW | kInsert | kUpdate)}, {},
     "Defines a stream that the server fills with events."},
    {"feed.drop", Drop, 2, kWrite, {Key(1, kRM | kDelete)}, {},
     "Removes a feed with its records and groups."},
    {"feed.list", List, 1, kReadOnly, {}, {},
     "Names the feeds of the database."},
    {"feed.info", Describe, 2, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Gives a feed's definition and size, and how far behind its groups are."},
};
// clang-format on

}  // namespace

void AddFeedCommands(CommandTable& table, Feeds& feeds) { table.Add(Group::kFeed, kRows, &feeds); }

}  // namespace keybell
