#include "cluster/bus/mirror.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/numbers.h"
#include "events/pubsub.h"

namespace keybell::cluster {
namespace {

constexpr int64_t kHeartbeatMicros = kMicrosPerSecond;
constexpr NodeLink::Limits kLimits = {
    .timeout_micros = 10 * kMicrosPerSecond, .window = 64 * kKiB, .largest_reply = SIZE_MAX};
// Each node gets this much done in a turn, however much of the slice the others have used.
constexpr int kStepsPerClockReading = 64;

}  // namespace

Mirror::Mirror(const Commons& commons, Member node, const Interests& interests, BusFigures& figures)
    : commons_(commons), node_(std::move(node)), interests_(interests), figures_(figures) {}

bool Mirror::is_of_primary() const {
  const Shard* shard = commons_.view.topology().FindShard(node_.shard);
  return shard != nullptr && shard->primary.id == node_.id;
}

// A primary whose lease has ended may not know it yet, and raise events that its successor raises
// too. One that has handed over keeps its lease, and all that it sent counts.
int64_t Mirror::OldestValidEpoch() const {
  const Topology& topology = commons_.view.topology();
  const Member* member = topology.FindMember(node_.id);
  const Shard* shard = topology.FindShard(node_.shard);
  const bool has_lease = member != nullptr && member->lease == node_.lease;
  return has_lease || shard == nullptr || is_of_primary() ? 0 : shard->epoch;
}

void Mirror::Withdraw(uint64_t serial, const Interest& interest) {
  if (serial > told_) return;
  Send(interest.kind == TopicKind::kPattern ? "PUNSUBSCRIBE" : "UNSUBSCRIBE", interest.name);
}

void Mirror::Send(std::string_view action, std::string_view name) {
  if (!link_) return;
  link_->Send({"CLUSTER", "LISTEN", action, name});
  confirming_.push_back(told_);
}

uint64_t Mirror::Settled(int64_t now) const {
  const bool waits = HasAfter(confirmed_) && now < patient_until_ && failures_ == 0;
  return waits && is_of_primary() ? confirmed_ : UINT64_MAX;
}

Wake Mirror::Run(const TimeSlice& slice) {
  const int64_t now = slice.start();
  if (now >= retry_at_) {
    if (const Status advanced = Advance(slice); !advanced.ok()) Fail(advanced, now);
  }
  patient_until_ = HasAfter(confirmed_) ? std::min(patient_until_, now + kPatienceMicros) : kNever;
  const Wake patience = {.steady = now < patient_until_ ? patient_until_ : kNever};
  if (!link_) return Earlier(patience, {.steady = retry_at_});
  if (link_->has_room() && HasAfter(told_)) return Wake::Now();
  return Earlier(Earlier(patience, link_->wake()), {.steady = next_heartbeat_});
}

Status Mirror::Advance(const TimeSlice& slice) {
  if (!link_) {
    link_.emplace(commons_, node_, kLimits);
    next_heartbeat_ = 0;
  }
  if (slice.start() >= next_heartbeat_) {
    next_heartbeat_ = slice.start() + kHeartbeatMicros;
    Send("AS", commons_.view.self().id);
  }
  TellInterests(slice);
  KB_TRY(link_->Advance());
  return TakeInput(slice);
}

void Mirror::TellInterests(const TimeSlice& slice) {
  if (!HasAfter(told_)) return;
  int steps = 0;
  for (auto at = interests_.upper_bound(told_); at != interests_.end() && link_->has_room(); ++at) {
    told_ = at->first;
    Send(at->second.kind == TopicKind::kPattern ? "PSUBSCRIBE" : "SUBSCRIBE", at->second.name);
    if (++steps % kStepsPerClockReading == 0 && slice.IsOver()) return;
  }
}

Status Mirror::TakeInput(const TimeSlice& slice) {
  int64_t oldest_epoch = 0;
  for (int steps = 1; steps % kStepsPerClockReading != 0 || !slice.IsOver(); ++steps) {
    KB_TRY(const std::optional<NodeReply> reply, link_->Receive());
    if (!reply) break;
    if (steps == 1) {
      patient_until_ = kNever;
      oldest_epoch = OldestValidEpoch();
    }
    if (reply->kind == NodeReply::Kind::kPush) {
      KB_TRY(Deliver(*reply, oldest_epoch));
      continue;
    }
    if (reply->kind == NodeReply::Kind::kError) {
      return Error("node {} of shard {} answers {}", node_.id, node_.shard, reply->text);
    }
    confirmed_ = confirming_.front();
    confirming_.pop_front();
    if (std::exchange(established_, true)) continue;
    failures_ = 0;
    if (std::exchange(last_error_, {}).empty()) continue;
    Log(LogLevel::kNotice, "Listening to node {} of shard {} again", node_.id, node_.shard);
  }
  return Ok();
}

Status Mirror::Deliver(const NodeReply& push, int64_t oldest_epoch) {
  const auto epoch = push.items.size() == 3 ? ParseInteger(push.items[0]) : std::nullopt;
  if (!epoch) return Error("node {} of shard {} sent what is no message", node_.id, node_.shard);
  if (*epoch < oldest_epoch) return Ok();
  ++figures_.received;
  commons_.pubsub.Deliver(push.items[1], push.items[2]);
  return Ok();
}

void Mirror::Fail(const Status& cause, int64_t now) {
  constexpr int64_t kShortestPause = 25 * kMicrosPerMilli;
  constexpr int kMostDoublings = 5;
  const bool has_lost = established_ && !interests_.empty() && is_of_primary();
  if (has_lost) ++figures_.links_lost;
  if (std::exchange(last_error_, cause.message()) != cause.message()) {
    Log(is_of_primary() && !interests_.empty() ? LogLevel::kWarning : LogLevel::kNotice, "{}: {}",
        has_lost ? "Subscribers may have missed messages" : "Cannot listen for messages",
        cause.message());
  }
  if (!std::exchange(established_, false)) failures_ = std::min(failures_ + 1, kMostDoublings);
  retry_at_ = now + (kShortestPause << failures_);
  link_.reset();
  told_ = confirmed_ = 0;
  confirming_.clear();
}

}  // namespace keybell::cluster
