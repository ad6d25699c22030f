#include "cluster/bus/audience.h"

#include <algorithm>
#include <string>

#include "base/check.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/acl/acl.h"
#include "engine/engine.h"
#include "events/pubsub.h"
#include "events/pubsub_commands.h"
#include "replication/history.h"

namespace keybell::cluster {
namespace {

using enum TopicKind;

// A node speaks every second.
constexpr int64_t kLongestSilence = 30 * kMicrosPerSecond;

}  // namespace

Audience::Audience(const Commons& commons, BusFigures& figures)
    : commons_(commons), figures_(figures) {
  constexpr uint32_t kFlags = kAdmin | kNoScript | kNoMulti | kLoading | kStale | kAllowBusy;
  // clang-format off
  static constexpr CommandRow kRows[] = {
      {"cluster|listen", Method<&Audience::Listen>, 4, kFlags, {}, {},
       "Tells this node what the clients of another subscribe to. Only nodes send it."},
  };
  // clang-format on
  commons.engine.commands().Add(Group::kCluster, kRows, this);
}

// CLUSTER LISTEN AS node-id | SUBSCRIBE channel | PSUBSCRIBE pattern | UNSUBSCRIBE channel | ...
Status Audience::Listen(Call& call) {
  KB_TRY(commons_.view.CheckEnabled());
  Client& node = call.client;
  const auto is = [&call](std::string_view word) { return EqualsIgnoringCase(call.args[2], word); };
  const std::string_view name = call.args[3];
  if (node.user != nullptr && !Acl::MayStaySubscribed(*node.user, "*", true)) {
    return Error("NOPERM CLUSTER LISTEN needs permission for all channels (&*)");
  }
  if (node.role != Client::Role::kOrdinary) return Error("ERR a replica's link cannot listen");

  if (is("as")) {
    if (!IsReplicationId(name)) return Error("ERR that is no node's ID");
    node.name = fmt::format("cluster-node-{}", name);
    node.protocol = Protocol::kResp3;
    node.subscribed = true;
    call.engine.clients().SetRole(node, node.role);  // for a subscriber's limits
  } else if (!heard_at_.contains(&node)) {
    return Error("ERR CLUSTER LISTEN AS must come first");
  } else if (is("subscribe")) {
    Join(node, kChannel, name);
  } else if (is("psubscribe")) {
    KB_TRY(CheckPattern(name));
    Join(node, kPattern, name);
  } else if (is("unsubscribe")) {
    Leave(node, kChannel, name);
  } else if (is("punsubscribe")) {
    Leave(node, kPattern, name);
  } else {
    return Error(kSyntaxError);
  }
  heard_at_[&node] = call.engine.clock().SteadyMicros();
  return call.reply.Ok();
}

void Audience::Join(Client& node, TopicKind kind, std::string_view name) {
  Topic* topic = topics(kind).Join(node, name);
  if (topic == nullptr || topic->subscribers.size() > 1) return;
  if (kind == kPattern) KB_CHECK(patterns_.Insert(name, topic).ok());
  commons_.pubsub.TellWatchers(kind, name, +1);
}

void Audience::Leave(Client& node, TopicKind kind, std::string_view name) {
  Topic* topic = topics(kind).Find(name);
  if (topic == nullptr) return;
  if (topic->HasOnly(node)) {
    if (kind == kPattern) patterns_.Erase(name, topic);
    commons_.pubsub.TellWatchers(kind, name, -1);
  }
  topics(kind).Leave(node, *topic);
}

void Audience::Release(Client& client) {
  if (heard_at_.erase(&client) == 0) return;
  for (const TopicKind kind : {kChannel, kPattern}) {
    commons_.engine.clients().ReleaseInSteps(client, [this, &client, kind] {
      const Topic* topic = topics(kind).AnyOf(client);
      if (topic != nullptr) Leave(client, kind, std::string(topic->name));
      return topic != nullptr;
    });
  }
  commons_.engine.clients().SetSubscriptions(client, client.subscriptions);
}

void Audience::Send(std::string_view channel, std::string_view payload) {
  addressees_.clear();
  const auto address = [this](const Topic& topic) {
    const auto earlier = std::ssize(addressees_);
    for (Client* node : topic.subscribers) {
      const auto end = addressees_.begin() + earlier;
      if (std::find(addressees_.begin(), end, node) == end) addressees_.push_back(node);
    }
  };
  if (const Topic* topic = topics(kChannel).Find(channel)) address(*topic);
  patterns_.ForEachMatch(channel, address);

  for (Client* node : addressees_) {
    if (node->closing()) continue;
    Reply push = commons_.engine.clients().PushTo(*node);
    push.Push(3);
    push.Integer(commons_.view.term());
    push.Bulk(channel);
    push.Bulk(payload);
    ++figures_.sent;
  }
}

Wake Audience::Run(int64_t now) {
  if (heard_at_.empty()) return {};
  if (now < next_sweep_) return {.steady = next_sweep_};
  next_sweep_ = now + kMicrosPerSecond;
  for (auto& [node, heard_at] : heard_at_) {
    if (node->state == Client::State::kDeferred) heard_at = now;
    if (now - heard_at < kLongestSilence || node->state == Client::State::kDropped) continue;
    Log(LogLevel::kWarning, "Closing subscriber id={} addr={} name={}: it has fallen silent",
        node->id, node->peer.address, node->name);
    commons_.engine.clients().Drop(*node);
  }
  return {.steady = next_sweep_};
}

}  // namespace keybell::cluster
