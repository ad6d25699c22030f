#include "events/pubsub_commands.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/glob.h"
#include "engine/engine.h"
#include "events/pubsub.h"
#include "events/relay.h"

namespace keybell {
namespace {

using enum TopicKind;

PubSub& PubSubOf(const Call& call) { return *static_cast<PubSub*>(call.command.owner); }

// The answer to a command that subscribes or unsubscribes: one confirmation for each name.
//
// A confirmation never overtakes a push that waits for the end of the reply, which makes it a
// barrier. EXEC's reply has one place for the command: the first confirmation takes it, or OK if
// that has to wait, and the others follow the reply.
class Confirmations {
 public:
  Confirmations(Call& call, TopicKind kind) : call_(call), kind_(kind) {}

  void Add(std::optional<std::string_view> name) {
    const Subscriptions& held = call_.client.subscriptions;
    const size_t count =
        kind_ == kShardChannel ? held.shard_channels : held.channels + held.patterns;
    Reply out = NextPlace();
    out.Push(3);
    out.Bulk(call_.command.name);
    out.BulkOrNull(name);
    out.Integer(static_cast<int64_t>(count));
  }

 private:
  Reply NextPlace() {
    Clients& clients = call_.engine.clients();
    // CLIENT REPLY does not silence a confirmation.
    if (call_.client.replies != Client::Replies::kOn) return clients.PushTo(call_.client);
    const bool first = std::exchange(first_, false);
    const bool in_transaction = call_.client.in_transaction;
    if (!clients.has_deferred_pushes() && (first || !in_transaction)) return call_.reply;
    if (first && in_transaction) call_.reply.Ok();
    return clients.PushTo(call_.client);
  }

  Call& call_;
  TopicKind kind_;
  bool first_ = true;
};

// SUBSCRIBE channel [channel ...]
template <TopicKind kKind>
Status Subscribe(Call& call) {
  if (kKind == kShardChannel && call.client.in_transaction) {
    return Error("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client");
  }
  KB_TRY(PubSubOf(call).CheckRoom(call.client, kKind, call.args_from(1)));
  if (kKind == kPattern) {
    for (const std::string_view pattern : call.args_from(1)) KB_TRY(CheckPattern(pattern));
  }
  Confirmations confirmations(call, kKind);
  for (const std::string_view name : call.args_from(1)) {
    PubSubOf(call).Subscribe(call.client, kKind, name);
    confirmations.Add(name);
  }
  return Ok();
}

// UNSUBSCRIBE [channel ...]
template <TopicKind kKind>
Status Unsubscribe(Call& call) {
  std::vector<std::string> names(call.args.begin() + 1, call.args.end());
  if (names.empty()) {
    names = PubSubOf(call).topics(kKind).NamesOf(call.client);
    std::ranges::sort(names);
  }
  Confirmations confirmations(call, kKind);
  for (const std::string& name : names) {
    PubSubOf(call).Unsubscribe(call.client, kKind, name);
    confirmations.Add(name);
  }
  if (names.empty()) confirmations.Add(std::nullopt);
  return Ok();
}

// PUBLISH channel message
Status Publish(Call& call) {
  PubSub& pubsub = PubSubOf(call);
  if (Relay* relay = pubsub.relay()) [[unlikely]] {
    KB_TRY(const bool handed_over, relay->HandOver(call.client, call.args[1], call.args[2]));
    if (handed_over) return call.reply.Integer(pubsub.CountReceivers(call.args[1]));
  }
  call.engine.journal().Broadcast(call.args);
  return call.reply.Integer(pubsub.Publish(call.args[1], call.args[2]));
}

// SPUBLISH shardchannel message
Status PublishToShard(Call& call) {
  call.engine.journal().Broadcast(call.args);
  return call.reply.Integer(PubSubOf(call).PublishToShard(call.args[1], call.args[2]));
}

// PUBSUB CHANNELS [pattern]
template <TopicKind kKind>
Status ListChannels(Call& call) {
  if (call.args.size() > 3) return UnknownUse("PUBSUB", call.args[1]);
  const bool filtered = call.args.size() == 3;
  KB_TRY(const Glob glob, Glob::Compile(filtered ? call.args[2] : "*"));
  std::vector<std::string_view> names;
  for (const auto& [name, topic] : PubSubOf(call).topics(kKind).all()) {
    // As with subscriptions, only the empty pattern matches the empty channel.
    if (!filtered || (name.empty() ? call.args[2].empty() : glob.Matches(name))) {
      names.push_back(name);
    }
  }
  return call.reply.BulkArray(names);
}

// PUBSUB NUMSUB [channel ...]
template <TopicKind kKind>
Status CountSubscribers(Call& call) {
  const Args names = call.args_from(2);
  call.reply.Array(2 * names.size());
  for (const std::string_view name : names) {
    const Topic* topic = PubSubOf(call).topics(kKind).Find(name);
    call.reply.Bulk(name);
    call.reply.Integer(topic == nullptr ? 0 : std::ssize(topic->subscribers));
  }
  return Ok();
}

// PUBSUB NUMPAT
Status CountPatterns(Call& call) {
  return call.reply.Integer(std::ssize(PubSubOf(call).topics(kPattern).all()));
}

constexpr uint32_t kAnyTime = kPubSub | kLoading | kStale;
constexpr uint32_t kLeaves = kAnyTime | kNoScript | kWhileSubscribed;
constexpr uint32_t kJoins = kLeaves | kDenyOom;

// clang-format off
constexpr CommandRow kRows[] = {
    {"subscribe", Subscribe<kChannel>, -2, kJoins, {}, {},
     "Starts receiving the messages of channels."},
    {"psubscribe", Subscribe<kPattern>, -2, kJoins, {}, {},
     "Starts receiving the messages of all channels that match patterns."},
    {"ssubscribe", Subscribe<kShardChannel>, -2, kJoins, {Keys(1, -1, kNotKey)}, {},
     "Starts receiving the messages of shard channels."},
    {"unsubscribe", Unsubscribe<kChannel>, -1, kLeaves, {}, {},
     "Ends the subscriptions to some channels, or to all."},
    {"punsubscribe", Unsubscribe<kPattern>, -1, kLeaves, {}, {},
     "Ends the subscriptions to some patterns, or to all."},
    {"sunsubscribe", Unsubscribe<kShardChannel>, -1, kLeaves, {Keys(1, -1, kNotKey)}, {},
     "Ends the subscriptions to some shard channels, or to all."},
    {"publish", Publish, 3, kAnyTime | kFast | kMayReplicate, {}, {},
     "Sends a message to a channel's subscribers."},
    {"spublish", PublishToShard, 3, kAnyTime | kFast | kMayReplicate, {Key(1, kNotKey)}, {},
     "Sends a message to a shard channel's subscribers."},
    {"pubsub", nullptr, -2, 0, {}, {},
     "Reports on subscriptions."},
    {"pubsub|channels", ListChannels<kChannel>, -2, kAnyTime, {}, {},
     "Lists the channels that have subscribers, or those of them that match a pattern."},
    {"pubsub|numsub", CountSubscribers<kChannel>, -2, kAnyTime, {}, {},
     "Counts each given channel's subscribers, apart from those by pattern."},
    {"pubsub|numpat", CountPatterns, 2, kAnyTime, {}, {},
     "Counts the patterns that have subscribers."},
    {"pubsub|shardchannels", ListChannels<kShardChannel>, -2, kAnyTime, {}, {},
     "Lists the shard channels that have subscribers, or those of them that match a pattern."},
    {"pubsub|shardnumsub", CountSubscribers<kShardChannel>, -2, kAnyTime, {}, {},
     "Counts each given shard channel's subscribers."},
};
// clang-format on

}  // namespace

Status CheckPattern(std::string_view pattern) {
  // Each star takes some hundreds of bytes in the index.
  constexpr size_t kMaxStars = 64;
  if (pattern.size() <= kMaxStars) return Ok();  // too short for any limit
  KB_TRY(const Glob glob, Glob::Compile(pattern));
  if (glob.runs().size() <= kMaxStars + 1) return Ok();
  return Error("ERR pattern has more than {} stars", kMaxStars);
}

void AddPubSubCommands(CommandTable& table, PubSub& pubsub) {
  table.Add(Group::kPubSub, kRows, &pubsub);
}

}  // namespace keybell
