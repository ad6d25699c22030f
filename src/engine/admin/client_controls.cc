#include "engine/admin/client_controls.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/admin/admin.h"
#include "engine/engine.h"
#include "engine/pause.h"

namespace keybell {
namespace {

Result<bool> ToSwitch(std::string_view word) {
  if (EqualsIgnoringCase(word, "on")) return true;
  if (EqualsIgnoringCase(word, "off")) return false;
  return Error(kSyntaxError);
}

// CLIENT REPLY <ON | OFF | SKIP>
Status SetReplies(Call& call) {
  using enum Client::Replies;
  Client& client = call.client;
  const bool skip = EqualsIgnoringCase(call.args[2], "skip");
  KB_TRY(const bool on, ToSwitch(skip ? "off" : call.args[2]));
  if (!on && client.in_transaction) {
    return Error("ERR CLIENT REPLY cannot leave out a part of a transaction's reply");
  }
  client.replies = on ? kOn : skip && client.replies != kOff ? kSkipNext : kOff;
  return call.reply.Ok();
}

// CLIENT NO-EVICT <ON | OFF>
Status SetNoEvict(Call& call) {
  KB_TRY(call.client.no_evict, ToSwitch(call.args[2]));
  return call.reply.Ok();
}

// Keeps the commands of NO-TOUCH clients from counting as uses of their keys.
class NoTouch final : private CommandWatcher {
 public:
  explicit NoTouch(Engine& engine) : engine_(engine) {}

  // CLIENT NO-TOUCH <ON | OFF>
  Status Switch(Call& call) {
    KB_TRY(const bool on, ToSwitch(call.args[2]));
    Set(call.client, on);
    return call.reply.Ok();
  }

  void Set(Client& client, bool on) {
    if (std::exchange(client.no_touch, on) == on) return;
    clients_ += on ? 1 : -1;
    engine_.SwitchWatcher(*this, clients_ > 0);
    if (clients_ == 0) Ignore(false);
  }

 private:
  void BeforeCommand(const Call& call) override {
    Ignore(call.client.principal().no_touch && call.command.name != "touch");
  }
  void AfterCommand(const Call& /*call*/) override { Ignore(false); }
  void Ignore(bool ignore) { engine_.keyspace().access().IgnoreUses(ignore); }

  Engine& engine_;
  int64_t clients_ = 0;
};

// The pause that clients ask for, which ends by itself.
class TimedPause {
 public:
  explicit TimedPause(Engine& engine)
      : engine_(engine), pause_(engine, Keyspace::Pause::kClients) {}

  // CLIENT PAUSE milliseconds [WRITE | ALL]
  Status Begin(Call& call) {
    if (call.args.size() > 4) return UnknownUse("CLIENT", call.args[1]);
    ArgReader reader(call.args_from(3));
    const Scope scope = reader.Accept("write") ? Scope::kWrites : Scope::kAll;
    if (reader.more() && !reader.Accept("all")) {
      return Error("ERR CLIENT PAUSE mode must be WRITE or ALL");
    }
    KB_TRY(const int64_t millis, ToMillisTimeout(call.args[2], call.now()));

    // A further pause neither shortens nor weakens the one that holds.
    if (millis > 0) end_ = std::max(end_, SteadyTimeAfter(engine_.clock(), millis));
    if (end_ > 0) pause_.Begin(std::max(scope, pause_.scope()), &call.client);
    return call.reply.Ok();
  }

  // CLIENT UNPAUSE
  Status Lift(Call& call) {
    End();
    return call.reply.Ok();
  }

  Wake EndWhenDue(const TimeSlice& slice) {
    if (end_ == 0) return {};
    if (slice.start() < end_) return {.steady = end_};
    End();
    return Wake::Now();  // for the keys that have fallen due meanwhile
  }

  void WriteInfo(InfoWriter& out) const {
    const std::string_view reason = Reason();
    const bool all = pause_.scope() == Scope::kAll;
    const int64_t left = std::max<int64_t>(end_ - engine_.clock().SteadyMicros(), 0);
    out.Field("paused_reason", reason);
    out.Field("paused_actions", all ? "all" : reason != "none" ? "write" : "none");
    out.Field("paused_timeout_milliseconds", left / kMicrosPerMilli);
  }

 private:
  using Scope = Pause::Scope;

  std::string_view Reason() const {
    if (end_ > 0) return "client_pause";
    if (engine_.keyspace().IsPausedFor(Keyspace::Pause::kStop)) return "shutdown_in_progress";
    if (engine_.keyspace().IsPausedFor(Keyspace::Pause::kFailover)) return "failover_in_progress";
    return "none";
  }

  void End() {
    end_ = 0;
    pause_.End();
  }

  Engine& engine_;
  Pause pause_;
  int64_t end_ = 0;  // steady microseconds, or 0 without a pause
};

constexpr uint32_t kOwn = kNoScript | kLoading | kStale;

// clang-format off
constexpr CommandRow kPauseRows[] = {
    {"client|pause", Method<&TimedPause::Begin>, -3, kOwn | kAdmin, {}, {},
     "Makes ALL commands, or those that WRITE, wait for some milliseconds."},
    {"client|unpause", Method<&TimedPause::Lift>, 2, kOwn | kAdmin, {}, {},
     "Ends a pause early."},
};
constexpr CommandRow kModeRows[] = {
    {"client|reply", SetReplies, 3, kOwn, {}, {},
     "Turns this connection's replies ON or OFF, or has the next one left out with SKIP."},
    {"client|no-evict", SetNoEvict, 3, kOwn | kAdmin, {}, {},
     "While ON, exempts this connection from maxmemory-clients."},
    {"client|no-touch", Method<&NoTouch::Switch>, 3, kOwn, {}, {},
     "While ON, only TOUCH of this connection's commands counts as a use of a key."},
};
// clang-format on

}  // namespace

void AddClientControls(Engine& engine) {
  const auto pause = std::make_shared<TimedPause>(engine);
  engine.commands().Add(Group::kConnection, kPauseRows, pause.get());
  engine.AddJob([pause](const TimeSlice& slice) { return pause->EndWhenDue(slice); });
  engine.info().Add("Clients", [pause](InfoWriter& out) { pause->WriteInfo(out); });

  const auto no_touch = std::make_shared<NoTouch>(engine);
  engine.commands().Add(Group::kConnection, kModeRows, no_touch.get());
  engine.clients().OnRelease([no_touch](Client& client) {
    no_touch->Set(client, false);
    client.no_evict = false;
    if (client.replies == Client::Replies::kOff) client.replies = Client::Replies::kOn;
  });
}

}  // namespace keybell
