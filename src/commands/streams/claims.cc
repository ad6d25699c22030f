#include <algorithm>
#include <vector>

#include "commands/streams/commands.h"
#include "commands/streams/group_access.h"
#include "commands/streams/stream_arguments.h"
#include "commands/streams/stream_replies.h"

namespace keybell {
namespace {

struct ClaimOptions {
  int64_t min_idle = 0;
  int64_t delivered_at = 0;
  std::optional<int64_t> deliveries;
  bool force = false;
  bool just_ids = false;
  StreamId last_id;
};

// One consumer taking over pending entries. Every claim is decided here.
class Claimant {
 public:
  // For commands that go: NAME key group consumer ...
  Claimant(const Call& call, Handle<Stream>& stream, ConsumerGroup& group,
           const ClaimOptions& options)
      : effects_(call, call.key(), call.args[2]),
        stream_(stream),
        group_(group),
        consumer_(Attend(stream, group, call.args[3], call.now(), effects_)),
        options_(options),
        now_(call.now()) {}

  void Try(StreamId id) {
    const auto found = stream_->records().Find(id);
    if (!found) {
      if (group_.pending().Erase(id)) vanished_.push_back(id);
      return;
    }
    const auto entry = group_.pending().Find(id);
    if (entry ? !HasIdled(*entry, options_.min_idle, now_) : !options_.force) return;
    const int64_t before = entry ? entry->deliveries : 1;
    const int64_t counted = options_.just_ids ? before : OneMore(before);
    const PendingEntry claimed{id, consumer_.number(), options_.delivered_at,
                               options_.deliveries.value_or(counted)};
    group_.pending().Put(claimed);
    effects_.MadePending(group_, claimed);
    consumer_.active_at = now_;
    claimed_.push_back(found);
  }

  void Commit() {
    const bool advances = options_.last_id > group_.last_id;
    if (!advances && changes() == 0) return;
    if (advances) group_.last_id = options_.last_id;
    stream_.Commit(Event::kGroupProgress);
    effects_.Finish();
    effects_.Acknowledged(vanished_);
    if (advances) effects_.Moved(group_, stream_->records());
  }

  size_t changes() const { return claimed_.size() + vanished_.size(); }
  // The entries that were dropped because their records are gone.
  const std::vector<StreamId>& vanished() const { return vanished_; }

  Replied ReplyClaimed(Reply reply) const {
    reply.Array(claimed_.size());
    for (const StreamRecords::Cursor& at : claimed_) {
      options_.just_ids ? ReplyId(reply, at.id()) : ReplyRecord(reply, at.record());
    }
    return {};
  }

 private:
  GroupEffects effects_;
  Handle<Stream>& stream_;
  ConsumerGroup& group_;
  StreamConsumer& consumer_;
  const ClaimOptions& options_;
  int64_t now_;
  std::vector<StreamRecords::Cursor> claimed_;
  std::vector<StreamId> vanished_;
};

Result<ClaimOptions> ToClaimOptions(const Call& call, Args args) {
  const int64_t now = call.now();
  ArgReader reader(args);
  ClaimOptions options{.delivered_at = now};
  while (reader.more()) {
    if (reader.Accept("force")) {
      options.force = true;
    } else if (reader.Accept("justid")) {
      options.just_ids = true;
    } else if (reader.Accept("idle", 1)) {
      const int64_t idle = reader.Integer("ERR Invalid IDLE option argument for XCLAIM");
      options.delivered_at = now - std::max<int64_t>(idle, 0);
    } else if (reader.Accept("time", 1)) {
      options.delivered_at = reader.Integer("ERR Invalid TIME option argument for XCLAIM");
    } else if (reader.Accept("retrycount", 1)) {
      const int64_t count = reader.Integer("ERR Invalid RETRYCOUNT option argument for XCLAIM");
      options.deliveries = count < 0 ? std::nullopt : std::optional(count);
    } else if (reader.Accept("lastid", 1)) {
      options.last_id = reader.Take(ToStreamId(reader.Next()));
    } else {
      reader.Fail(Error("ERR Unrecognized XCLAIM option '{}'", UpToNul(reader.Next())));
    }
  }
  KB_TRY(reader.Finish());
  // The client's clock may differ from ours, which is no reason to fail.
  if (options.delivered_at < 0 || (options.delivered_at > now && !IsReplayed(call)))
    options.delivered_at = now;
  return options;
}

Status ReplayRelease(Call& call, Handle<Stream>& stream, ConsumerGroup& group,
                     std::span<const StreamId> ids, int64_t deliveries) {
  for (const StreamId id : ids) group.pending().Put({.id = id, .deliveries = deliveries});
  stream.Commit(Event::kGroupProgress);
  return ReplyIds(call.reply, ids);
}

// XCLAIM key group consumer min-idle-time id [id ...] [IDLE milliseconds] [TIME unix-milliseconds]
//        [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID id]
Status Claim(Call& call) {
  KB_TRY(auto stream, ReadAndEdit(call));
  ConsumerGroup* group = FindGroup(call, stream);
  if (group == nullptr) return NoSuchKeyOrGroup(call);
  KB_TRY(const int64_t min_idle,
         ToInteger(call.args[4], "ERR Invalid min-idle-time argument for XCLAIM"));
  std::vector<StreamId> ids;
  for (const std::string_view word : call.args_from(5)) {
    const auto id = ParseStreamId(word);
    if (!id) break;
    ids.push_back(*id);
  }
  KB_TRY(ClaimOptions options, ToClaimOptions(call, call.args_from(5 + ids.size())));
  options.min_idle = min_idle;
  if (StandsForRelease(call, *group, call.args[3], options.delivered_at)) {
    return ReplayRelease(call, stream, *group, ids, options.deliveries.value_or(0));
  }

  Claimant claimant(call, stream, *group, options);
  for (const StreamId id : ids) claimant.Try(id);
  claimant.Commit();
  return claimant.ReplyClaimed(call.reply);
}

// XAUTOCLAIM key group consumer min-idle-time start [COUNT count] [JUSTID]
Status AutoClaim(Call& call) {
  constexpr int64_t kMaxCount = INT64_MAX / 16;
  constexpr size_t kAttemptsPerClaim = 10;

  call.db.Inspect(call.key());  // Redis counts a miss even if the arguments are wrong
  ClaimOptions options{.delivered_at = call.now()};
  KB_TRY(options.min_idle,
         ToInteger(call.args[4], "ERR Invalid min-idle-time argument for XAUTOCLAIM"));
  KB_TRY(const StreamId start, ToIntervalStart(call.args[5]));
  ArgReader reader(call.args_from(6));
  size_t count = 100;
  while (reader.more()) {
    if (reader.Accept("count", 1)) {
      count = reader.Take(ToIntegerIn(reader.Next(), 1, kMaxCount, "ERR COUNT must be > 0"));
    } else if (reader.Accept("justid")) {
      options.just_ids = true;
    } else {
      reader.Fail();
    }
  }
  KB_TRY(reader.Finish());
  KB_TRY(auto stream, call.db.Edit<Stream>(call.key()));
  ConsumerGroup* group = FindGroup(call, stream);
  if (group == nullptr) return NoSuchKeyOrGroup(call);

  Claimant claimant(call, stream, *group, options);
  auto next = group->pending().Seek(start);
  for (size_t left = count * kAttemptsPerClaim; next && left > 0 && claimant.changes() < count;
       --left) {
    const StreamId id = next->id;
    claimant.Try(id);
    next = group->pending().Seek(id);
    if (next && next->id == id) next.Next();
  }
  claimant.Commit();
  call.reply.Array(3);
  ReplyId(call.reply, next ? next->id : StreamId());
  claimant.ReplyClaimed(call.reply);
  return ReplyIds(call.reply, claimant.vanished());
}

constexpr EventSet kClaimEvents = {Event::kXgroupCreateconsumer, Event::kGroupProgress};

// clang-format off
constexpr CommandRow kRows[] = {
    {"xclaim", Claim, -6, kWrite | kFast, {Key(1, kRW | kUpdate)}, kClaimEvents,
     "Gives the named pending entries to a consumer, if they have been idle long enough."},
    {"xautoclaim", AutoClaim, -6, kWrite | kFast, {Key(1, kRW | kDelete)}, kClaimEvents,
     "Looks through pending entries, and gives the idle ones to a consumer."},
};
// clang-format on

}  // namespace

void AddStreamClaimCommands(CommandTable& table) { table.Add(Group::kStream, kRows); }

}  // namespace keybell
