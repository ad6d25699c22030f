#include "replication/handover.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "engine/blocking.h"
#include "replication/replication.h"

namespace keybell {
namespace {

bool IsAt(const Replica& replica, const Address& address) {
  return EqualsIgnoringCase(replica.host, address.host) && replica.port == address.port;
}

}  // namespace

Handover::Handover(Engine& engine, Replication& replication)
    : engine_(engine),
      replication_(replication),
      failover_pause_(engine, Keyspace::Pause::kFailover),
      stop_pause_(engine, Keyspace::Pause::kStop) {
  // clang-format off
  static constexpr CommandRow kRows[] = {
      {"failover", Method<&Handover::FailOver>, -1, kAdmin | kNoScript | kStale, {}, {},
       "Changes places with a replica, once that has all changes."},
  };
  // clang-format on
  engine.commands().Add(Group::kServer, kRows, this);
  engine.SetStopDelayer(*this);
}

std::string_view Handover::failover_state() const {
  if (!failover_) return "no-failover";
  return failover_->has_stepped_down ? "failover-in-progress" : "waiting-for-sync";
}

void Handover::SettlePause(const Client* by) {
  using enum Pause::Scope;
  failover_pause_.Begin(failover_ ? kWrites : kNone, by);
  stop_pause_.Begin(stop_ ? kWrites : kNone, by);
  replication_.replicas().set_pinging(!failover_ && !stop_);
  goal_.reset();
}

// FAILOVER [TO host port [FORCE]] [TIMEOUT milliseconds] | FAILOVER ABORT
Status Handover::FailOver(Call& call) {
  KB_TRY(replication_.CheckUnsupervised("FAILOVER"));
  if (call.args.size() == 2 && EqualsIgnoringCase(call.args[1], "abort")) {
    if (!failover_) return Error("ERR No failover in progress.");
    EndFailover(Error("FAILOVER ABORT"));
    return call.reply.Ok();
  }
  Failover failover;
  bool timed = false;
  ArgReader reader(call.args_from(1));
  while (reader.more()) {
    if (!timed && reader.Accept("timeout", 1)) {
      KB_TRY(const int64_t timeout, ToInteger(reader.Next()));
      if (timeout <= 0) return Error("ERR FAILOVER timeout must be greater than 0");
      failover.gives_up_at = SteadyTimeAfter(engine_.clock(), timeout);
      timed = true;
    } else if (!failover.target && reader.Accept("to", 2)) {
      const std::string_view host = reader.Next();
      KB_TRY(const int64_t port, ToInteger(reader.Next()));
      failover.target = {std::string(host),
                         static_cast<int>(std::clamp<int64_t>(port, -1, INT32_MAX))};
    } else if (!failover.force && reader.Accept("force")) {
      failover.force = true;
    } else {
      return Error(kSyntaxError);
    }
  }
  KB_TRY(CheckCanFailOver(failover));
  Log(LogLevel::kNotice, "FAILOVER from {}: pausing writes", call.client.peer.address);
  failover_ = std::move(failover);
  SettlePause(&call.client);
  return call.reply.Ok();
}

Status Handover::CheckCanFailOver(const Failover& failover) const {
  const std::vector<Replica*>& replicas = replication_.replicas().all();
  if (failover_) return Error("ERR FAILOVER already in progress.");
  if (replication_.is_replica())
    return Error("ERR FAILOVER is not valid when server is a replica.");
  if (replicas.empty()) return Error("ERR FAILOVER requires connected replicas.");
  if (failover.force && (!failover.target || failover.gives_up_at == kNever)) {
    return Error("ERR FAILOVER with force option requires both a timeout and target HOST and IP.");
  }
  if (!failover.target) return Ok();
  const auto found = std::ranges::find_if(
      replicas, [&](const Replica* replica) { return IsAt(*replica, *failover.target); });
  if (found == replicas.end()) return Error("ERR FAILOVER target HOST and PORT is not a replica.");
  if ((*found)->state == Replica::State::kOnline) return Ok();
  return Error("ERR FAILOVER target replica is not online.");
}

Wake Handover::Run(int64_t now) {
  if (!failover_ && !stop_) return {};
  Replicas& replicas = replication_.replicas();
  if (const uint64_t changes = replicas.OffsetOfChanges(); !goal_ || changes > *goal_) {
    goal_ = replication_.history().offset();
    replicas.AskForReports();
  }
  if (failover_ && !failover_->has_stepped_down) ContinueFailover(now);
  if (stop_ && goal_) ContinueStop(now);
  if (!goal_) return Wake::Now();
  const bool waits = failover_ && !failover_->has_stepped_down;
  return {.steady = std::min(waits ? failover_->gives_up_at : kNever,
                             stop_ ? stop_->gives_up_at : kNever)};
}

void Handover::ContinueFailover(int64_t now) {
  std::optional<Address> successor;
  for (const Replica* replica : replication_.replicas().all()) {
    if (std::cmp_less(replica->applied, *goal_)) continue;
    if (failover_->target && !IsAt(*replica, *failover_->target)) continue;
    successor = {replica->host, static_cast<int>(replica->port)};
  }
  if (!successor) {
    if (now < failover_->gives_up_at) return;
    if (!failover_->force) return EndFailover(Error("no replica caught up in time"));
    successor = failover_->target;
  }
  failover_->has_stepped_down = true;
  replication_.Follow(*successor, [this](const Status& outcome) { EndFailover(outcome); });
}

void Handover::EndFailover(const Status& outcome) {
  if (outcome.ok()) {
    Log(LogLevel::kNotice, "FAILOVER is complete");
  } else {
    Log(LogLevel::kWarning, "FAILOVER is off, and this server stays the primary: {}",
        outcome.message());
    if (failover_->has_stepped_down) replication_.Promote();
  }
  failover_.reset();
  SettlePause();
}

bool Handover::AnyLags(uint64_t offset) const {
  return std::ranges::any_of(replication_.replicas().all(), [offset](const Replica* replica) {
    return replica->acknowledges && !replica->snapshot_only &&
           std::cmp_less(replica->applied, offset);
  });
}

bool Handover::Delay(const StopRequest& request) {
  const StopRequest resolved = replication_.storage().Resolve(request);
  // A second signal is a sign of impatience.
  if (resolved.now || (stop_ && request.signal != 0)) return false;
  const int64_t seconds = replication_.options().stop_wait_seconds;
  if (!stop_ && (seconds == 0 || replication_.is_replica() ||
                 !AnyLags(replication_.replicas().OffsetOfChanges()))) {
    return false;
  }
  Log(LogLevel::kNotice, "Waiting for replicas to catch up before stopping");
  stop_ = {resolved, stop_ ? stop_->gives_up_at
                           : engine_.clock().SteadyMicros() + seconds * kMicrosPerSecond};
  SettlePause();
  return true;
}

void Handover::ContinueStop(int64_t now) {
  if (AnyLags(*goal_)) {
    if (now < stop_->gives_up_at) return;
    Log(LogLevel::kWarning, "Stopping after shutdown-timeout, although a replica lacks changes");
  }
  stop_->request.now = true;
  if (!engine_.Stop(stop_->request).ok()) CancelStop();
}

bool Handover::Abort() {
  if (!stop_) return false;
  Log(LogLevel::kNotice, "The stop is called off");
  CancelStop();
  return true;
}

void Handover::CancelStop() {
  stop_.reset();
  SettlePause();
  for (auto& [id, client] : engine_.clients().all()) {
    if (client.state == Client::State::kBlocked && client.last_command->name == "shutdown") {
      engine_.blocking().Unblock(client, Error("ERR Errors trying to SHUTDOWN. Check logs."));
    }
  }
}

}  // namespace keybell
