#include "replication/waits.h"

#include <algorithm>

#include "engine/blocking.h"

namespace keybell {
namespace {

constexpr std::string_view kNoLogToWaitFor =
    "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.";

}  // namespace

Waits::Waits(Engine& engine, AppendLog& log, const ReplicationOptions& options, Replicas& replicas)
    : engine_(engine), log_(log), options_(options), replicas_(replicas) {
  // clang-format off
  static constexpr CommandRow kRows[] = {
      {"wait", Method<&Waits::WaitForReplicas>, 3, kBlocking | kConnectionCategory, {}, {},
       "Waits until replicas have all changes so far."},
      {"waitaof", Method<&Waits::WaitForLogs>, 4, kBlocking | kConnectionCategory, {}, {},
       "Waits until all changes so far are synced to the log, here or on replicas."},
  };
  // clang-format on
  engine.commands().Add(Group::kGeneric, kRows, this);
}

// WAIT numreplicas timeout
Status Waits::WaitForReplicas(Call& call) {
  if (options_.primary) {
    return Error(
        "ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if "
        "a replica is configured to be writable (which is not the default) writes to replicas are "
        "just local and are not propagated.");
  }
  KB_TRY(const int64_t replicas, ToInteger(call.args[1]));
  KB_TRY(const int64_t timeout, ToMillisTimeout(call.args[2], call.now()));
  return Begin(call, false, false, replicas, timeout);
}

// WAITAOF numlocal numreplicas timeout
Status Waits::WaitForLogs(Call& call) {
  KB_TRY(const int64_t local, ToIntegerIn(call.args[1], 0, 1));
  KB_TRY(const int64_t replicas, ToCount(call.args[2]));
  KB_TRY(const int64_t timeout, ToMillisTimeout(call.args[3], call.now()));
  if (options_.primary) {
    return Error(
        "ERR WAITAOF cannot be used with replica instances. Please also note that writes to "
        "replicas are just local and are not propagated.");
  }
  if (local > 0 && !log_.wanted()) return Error(kNoLogToWaitFor);
  return Begin(call, true, local > 0, replicas, timeout);
}

Status Waits::Begin(Call& call, bool synced, bool needs_log, int64_t replicas, int64_t timeout) {
  const Goal goal{&call.command,
                  synced,
                  needs_log,
                  replicas,
                  engine_.journal().position(),
                  replicas_.OffsetOfChanges(),
                  SteadyTimeAfter(engine_.clock(), timeout)};
  if (IsMet(goal) || !call.may_block()) {
    ReplyTo(goal, call.reply);
    return Ok();
  }
  if (CountReplicas(goal) < replicas) replicas_.AskForReports(synced);
  goals_by_client_id_[call.client.id] = goal;
  return call.Block({.time_out_reply = [this, goal](Reply reply) { ReplyTo(goal, reply); }});
}

bool Waits::IsSynced(const Goal& goal) const {
  return log_.complete() && log_.writer().synced_changes() >= goal.changes;
}

int64_t Waits::CountReplicas(const Goal& goal) const {
  return static_cast<int64_t>(goal.synced ? replicas_.CountSynced(goal.offset)
                                          : replicas_.CountApplied(goal.offset));
}

bool Waits::IsMet(const Goal& goal) const {
  return CountReplicas(goal) >= goal.replicas && (!goal.needs_log || IsSynced(goal));
}

void Waits::ReplyTo(const Goal& goal, Reply reply) const {
  if (goal.synced) {
    reply.Array(2);
    reply.Integer(IsSynced(goal) ? 1 : 0);
  }
  reply.Integer(CountReplicas(goal));
}

Wake Waits::Answer(int64_t now) {
  Wake wake;
  std::erase_if(goals_by_client_id_, [&](const auto& waiting) {
    const Goal& goal = waiting.second;
    Client* client = engine_.clients().Find(waiting.first);
    if (client == nullptr || client->state != Client::State::kBlocked ||
        client->last_command != goal.command) {
      return true;
    }
    if (goal.needs_log && !log_.wanted()) {
      engine_.blocking().Unblock(*client, Error(kNoLogToWaitFor));
      return true;
    }
    if (IsMet(goal) || now >= goal.gives_up_at) {
      engine_.blocking().Unblock(*client, Ok());
      return true;
    }
    if (goal.synced && !IsSynced(goal)) log_.writer().HurrySync();
    wake.steady = std::min(wake.steady, goal.gives_up_at);
    return false;
  });
  return wake;
}

}  // namespace keybell
