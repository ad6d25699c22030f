#include "cluster/bus/courier.h"

#include <optional>
#include <utility>

#include "base/log.h"
#include "engine/engine.h"

namespace keybell::cluster {
namespace {

// Only a script or a transaction can go on publishing past the link's window.
constexpr size_t kMostUnsent = 256 * kMiB;
// Less than any `timeout`, so that a message never meets a link that is being closed as idle.
constexpr int64_t kHeartbeatMicros = 500 * kMicrosPerMilli;
constexpr int64_t kIdleRouteKeptMicros = 60 * kMicrosPerSecond;
constexpr int64_t kTroubleMicros = kMicrosPerSecond;

}  // namespace

Courier::Route::Route(const Commons& commons, const Member& primary)
    : link(commons, primary), replies(commons.engine.clients()) {}

Status Courier::Carry(Client& client, std::string_view channel, std::string_view payload) {
  const View& view = commons_.view;
  const Member* primary = view.topology().LeaderOf(view.self().shard);
  if (primary == nullptr || primary->id == view.self().id) {
    return Error("CLUSTERDOWN This shard has no primary to publish the message");
  }
  if (primary->id == troubled_id_ && commons_.engine.clock().SteadyMicros() < troubled_until_) {
    return Error("TRYAGAIN This replica cannot publish through its primary: {}", trouble_);
  }
  if (routes_.empty() || routes_.back().link.node().id != primary->id) {
    routes_.emplace_back(commons_, *primary);
  }
  Route& route = routes_.back();
  if (route.link.unsent() > kMostUnsent) {
    return Error("TRYAGAIN More than {} MB of messages wait for the primary", kMostUnsent / kMiB);
  }
  route.link.Send({"PUBLISH", channel, payload});
  route.replies.Hold(client.principal(), ++route.sent);
  ++figures_.handed_over;
  if (!route.link.has_room()) SetCongested(true);
  return Ok();
}

bool Courier::MustWait(const Client& client, Database& /*db*/, const Command& command,
                       Args /*args*/) {
  return client.role == Client::Role::kOrdinary && command.Has(kMayReplicate);
}

void Courier::SetCongested(bool congested) {
  if (std::exchange(congested_, congested) == congested) return;
  commons_.engine.SwitchDeferrer(*this, congested);
  if (!congested) commons_.engine.ResumeDeferred();
}

Wake Courier::Run(int64_t now) {
  Wake wake;
  for (auto at = routes_.begin(); at != routes_.end();) {
    Route& route = *at;
    const Status advanced = Advance(route, now);
    const bool idle = route.answered == route.sent;
    if (!advanced.ok() && !idle)
      route.replies.BreakAll(NoteTrouble(route, advanced.message(), now));
    if (!advanced.ok() || (idle && (now >= route.kept_until || &route != &routes_.back()))) {
      at = routes_.erase(at);
      continue;
    }
    wake = Earlier(wake, route.link.wake());
    if (route.link.awaited() == 0) wake = Earlier(wake, {.steady = route.next_heartbeat});
    ++at;
  }
  SetCongested(!routes_.empty() && !routes_.back().link.has_room());
  return wake;
}

Status Courier::Advance(Route& route, int64_t now) {
  if (route.link.awaited() == 0 && now >= route.next_heartbeat) {
    route.link.Send({"CLUSTER", "MYID"});
    route.awaits_heartbeat = true;
  }
  KB_TRY(route.link.Advance());
  for (;;) {
    KB_TRY(const std::optional<NodeReply> reply, route.link.Receive());
    if (!reply) return Ok();
    route.next_heartbeat = now + kHeartbeatMicros;
    if (std::exchange(route.awaits_heartbeat, false)) continue;
    if (reply->kind == NodeReply::Kind::kError) {
      route.replies.BreakFirst(NoteTrouble(route, reply->text, now));
    }
    route.replies.ReleaseUpTo(++route.answered);
    route.kept_until = now + kIdleRouteKeptMicros;
  }
}

std::string Courier::NoteTrouble(const Route& route, std::string_view cause, int64_t now) {
  if (now >= troubled_until_) {
    Log(LogLevel::kWarning, "Cannot publish through the primary: {}", cause);
  }
  trouble_ = cause;
  troubled_id_ = route.link.node().id;
  troubled_until_ = now + kTroubleMicros;
  return fmt::format("ERR This replica's primary may not have published the message: {}", cause);
}

}  // namespace keybell::cluster
