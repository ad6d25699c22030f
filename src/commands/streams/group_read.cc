#include <algorithm>
#include <vector>

#include "commands/streams/commands.h"
#include "commands/streams/group_access.h"
#include "commands/streams/read_request.h"
#include "commands/streams/stream_arguments.h"
#include "commands/streams/stream_replies.h"
#include "engine/key_positions.h"

namespace keybell {
namespace {

// Stands for ">", as it does in Redis.
constexpr StreamId kUndelivered = StreamId::Max();

Result<StreamId> ToGroupPosition(std::string_view text) {
  if (text == ">") return kUndelivered;
  if (text == "$" || text == "+") {
    return Error(
        "ERR The {0} ID is meaningless in the context of XREADGROUP: you want to read the history "
        "of this consumer by specifying a proper ID, or use the > ID to get new messages. The {0} "
        "ID would just return an empty result set.",
        text);
  }
  return ToStreamId(text);
}

// One consumer's turn at one stream. Every delivery is decided here.
class Delivery {
 public:
  Delivery(const Call& call, std::string_view key, Handle<Stream>& stream,
           const ReadRequest& request)
      : effects_(call, key, request.group),
        stream_(stream),
        records_(stream->records()),
        group_(*stream->FindGroup(request.group)),
        consumer_(Attend(stream, group_, request.consumer, call.now(), effects_)),
        request_(request),
        now_(call.now()) {}

  // The consumer's own pending entries above `position`, once more.
  void GiveHistory(StreamId position, Reply reply) {
    std::vector<PendingEntry> entries;
    group_.pending().ForEach(&consumer_, *position.Next(), [&](const PendingEntry& entry) {
      entries.push_back(entry);
      return entries.size() < request_.count;
    });
    reply.Array(entries.size());
    bool delivered = false;
    for (const PendingEntry& entry : entries) {
      if (const auto found = records_.Find(entry.id)) {
        ReplyRecord(reply, found.record());
        MakePending(entry.id, OneMore(entry.deliveries));
        delivered = true;
      } else {
        reply.Array(2);
        ReplyId(reply, entry.id);
        reply.NullArray();
      }
    }
    if (delivered) Commit();
  }

  // What the consumer may claim, then what nobody in the group has had.
  void GiveNew(std::string_view key, StreamsReply& streams) {
    const std::vector<Claim> claims = FindClaims();
    const auto fresh = records_.After(group_.last_id, request_.count - claims.size());
    if (claims.empty() && fresh.size == 0) return;

    Reply reply = streams.Add(key);
    reply.Array(claims.size() + fresh.size);
    for (const auto& [entry, record] : claims) {
      Describe(reply, record, Elapsed(entry.delivered_at, now_), entry.deliveries);
      MakePending(entry.id, OneMore(entry.deliveries));
    }
    fresh.ForEach([&](const StreamRecord& record) {
      Describe(reply, record, 0, 0);
      group_.Advance(records_, record.id());
      if (request_.needs_ack) MakePending(record.id(), 1);
    });
    if (request_.needs_ack || !claims.empty()) consumer_.active_at = now_;
    Commit();
    if (fresh.size > 0) effects_.Moved(group_, records_);
  }

  // After GiveNew has found nothing: when there will be an entry to claim.
  int64_t next_claim_at() const { return next_claim_at_; }

 private:
  struct Claim {
    PendingEntry entry;
    StreamRecord record;
  };

  std::vector<Claim> FindClaims() {
    std::vector<Claim> claims;
    if (!request_.claim_after) return claims;
    const int64_t min_idle = *request_.claim_after;
    group_.pending().ForEachByAge([&](const PendingEntry& entry) {
      if (Elapsed(entry.delivered_at, now_) < min_idle) {
        next_claim_at_ = entry.delivered_at + std::min(min_idle, kNever - entry.delivered_at);
        return false;
      }
      if (const auto found = records_.Find(entry.id)) claims.push_back({entry, found.record()});
      return claims.size() < request_.count;
    });
    return claims;
  }

  void Describe(Reply reply, const StreamRecord& record, int64_t idle, int64_t deliveries) const {
    ReplyRecord(reply, record, request_.claim_after ? 2 : 0);
    if (!request_.claim_after) return;
    reply.Integer(idle);
    reply.Integer(deliveries);
  }

  void MakePending(StreamId id, int64_t deliveries) {
    const PendingEntry entry{id, consumer_.number(), now_, deliveries};
    group_.pending().Put(entry);
    effects_.MadePending(group_, entry);
  }

  void Commit() {
    stream_.Commit(Event::kGroupProgress);
    effects_.Finish();
  }

  GroupEffects effects_;
  Handle<Stream>& stream_;
  const StreamRecords& records_;
  ConsumerGroup& group_;
  StreamConsumer& consumer_;
  const ReadRequest& request_;
  int64_t now_;
  int64_t next_claim_at_ = kNever;
};

// XREADGROUP GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] [NOACK]
//            STREAMS key [key ...] id [id ...]
Status ReadGroup(Call& call) {
  KB_TRY(ReadRequest request, ToReadRequest(call, true));
  for (size_t i = 0; i < request.keys.size(); ++i) {
    KB_TRY(const auto stream, call.db.Read<Stream>(request.keys[i]));
    if (!stream || stream->FindGroup(request.group) == nullptr) {
      return Error(
          "NOGROUP No such key '{}' or consumer group '{}' in XREADGROUP with GROUP option",
          UpToNul(request.keys[i]), UpToNul(request.group));
    }
    KB_TRY(ToGroupPosition(request.ids[i]).status());
  }

  StreamsReply reply(call, request.keys.size());
  int64_t next_claim_at = kNever;
  for (size_t i = 0; i < request.keys.size() && !reply.overflowed(); ++i) {
    if (i > 0) call.LogSoFar();
    const std::string_view key = request.keys[i];
    KB_TRY(auto stream, call.db.Edit<Stream>(key));
    Delivery delivery(call, key, stream, request);
    if (const StreamId position = *ToGroupPosition(request.ids[i]); position != kUndelivered) {
      delivery.GiveHistory(position, reply.Add(key));
      request.claim_after.reset();  // as in Redis, for the later keys too
    } else {
      delivery.GiveNew(key, reply);
      next_claim_at = std::min(next_claim_at, delivery.next_claim_at());
    }
  }
  if (!reply.empty() || !request.timeout || !call.may_block()) return reply.Finish();

  Wait wait{request.keys, Type::kStream, *request.timeout, true};
  if (request.claim_after) wait.retry_at = next_claim_at;
  return call.Block(wait);
}

// A group or a consumer can be named "streams".
size_t FindStreams(Args args) {
  for (size_t i = 1; i + 1 < args.size(); ++i) {
    if (EqualsIgnoringCase(args[i], "streams")) return i + 1;
    if (EqualsIgnoringCase(args[i], "group")) i += 2;
  }
  return 0;
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"xreadgroup", ReadGroup, -7, kWrite | kBlocking,
     {WithFinder(HalfAfter("STREAMS", 4, kRO | kAccess), FindStreams)},
     {Event::kXgroupCreateconsumer, Event::kGroupProgress},
     "Delivers a group's next records to a consumer, or repeats its pending ones."},
};
// clang-format on

}  // namespace

void AddStreamGroupReadCommands(CommandTable& table) { table.Add(Group::kStream, kRows); }

}  // namespace keybell
