#include "events/pubsub.h"

#include <algorithm>

#include "base/check.h"
#include "base/memory.h"
#include "base/shared_block.h"
#include "engine/acl/acl.h"
#include "engine/engine.h"
#include "events/pubsub_commands.h"
#include "events/relay.h"

namespace keybell {
namespace {

using enum TopicKind;

std::string HeadOf(TopicKind kind, std::string_view name) {
  if (kind == kChannel) return "*3\r\n$7\r\nmessage\r\n";
  if (kind == kShardChannel) return "*3\r\n$8\r\nsmessage\r\n";
  constexpr std::string_view kStart = "*4\r\n$8\r\npmessage\r\n";
  std::string head(kStart.size() + Reply::BulkRoom(name.size()), '\0');
  head.resize(Reply::WriteBulk(CopyTo(head.data(), kStart), name) - head.data());
  return head;
}

// About the bytes that a subscription takes. The index keeps a node for each star, and a table for
// each character of a pattern that has sets.
size_t WeightOf(TopicKind kind, std::string_view name) {
  constexpr size_t kEntry = 256;
  if (kind != kPattern) return kEntry + 2 * name.size();
  const bool has_sets = std::ranges::any_of(name, [](char c) { return c == '?' || c == '['; });
  return kEntry * (1 + std::ranges::count(name, '*')) + name.size() * (has_sets ? 100 : 10);
}

}  // namespace

// A message on its way. It is encoded once, and only if there is someone to send it to.
class PubSub::Message {
 public:
  Message(PubSub& pubsub, std::string_view channel, std::string_view payload)
      : clients_(pubsub.clients_), scratch_(pubsub.frame_), channel_(channel), payload_(payload) {}
  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;
  ~Message() { scratch_.Trim(); }

  void SendTo(const Topic& topic) {
    if (payload_.size() >= SharedBlock::kSmallest) [[unlikely]] {
      return ShareWith(topic);
    }
    if (topic.head.size() > headroom_) Encode(topic.head.size());
    char* const frame = body_ - topic.head.size();
    CopyTo(frame, topic.head);
    for (Client* client : topic.subscribers) {
      if (client->closing()) continue;
      Reply push = clients_.PushTo(*client);
      // The protocols differ in this byte alone. Storing it every time would stall the copy.
      if (const char marker = push.resp3() ? '>' : '*'; *frame != marker) *frame = marker;
      push.Encoded({frame, end_});
      ++sent_;
    }
  }

  int64_t sent() const { return sent_; }

 private:
  [[gnu::noinline]] void ShareWith(const Topic& topic) {
    if (!shared_) {
      shared_ = SharedBlock(static_cast<char*>(AllocateBuffer(payload_.size())));
      CopyTo(shared_.data(), payload_);
    }
    for (Client* client : topic.subscribers) {
      if (client->closing()) continue;
      Reply push = clients_.PushTo(*client);
      push.Encoded(push.resp3() ? ">" : "*");
      push.Encoded(std::string_view(topic.head).substr(1));
      push.Bulk(channel_);
      push.Bulk(shared_, {shared_.data(), payload_.size()});
      ++sent_;
    }
  }

  // Leaves room in front for each topic's head, so that a subscriber costs one copy.
  void Encode(size_t head_size) {
    constexpr size_t kSpareHeadroom = 256;
    headroom_ = 2 * head_size + kSpareHeadroom;
    const size_t room = Reply::BulkRoom(channel_.size()) + Reply::BulkRoom(payload_.size());
    body_ = scratch_.Reserve(headroom_ + room) + headroom_;
    end_ = Reply::WriteBulk(Reply::WriteBulk(body_, channel_), payload_);
  }

  Clients& clients_;
  Scratch& scratch_;
  std::string_view channel_;
  std::string_view payload_;
  SharedBlock shared_;
  size_t headroom_ = 0;
  char* body_ = nullptr;
  char* end_ = nullptr;
  int64_t sent_ = 0;
};

PubSub::PubSub(Engine& engine) : clients_(engine.clients()) {
  AddPubSubCommands(engine.commands(), *this);
  clients_.OnRelease([this](Client& client) { Release(client); });
  engine.acl().SetSubscriptionCheck([this](const Client& client, const User& user) {
    for (const TopicKind kind : {kChannel, kPattern, kShardChannel}) {
      for (const std::string& name : topics(kind).NamesOf(client)) {
        if (!Acl::MayStaySubscribed(user, name, kind == kPattern)) return false;
      }
    }
    return true;
  });
  engine.info().Add("Stats", [this](InfoWriter& out) {
    out.Field("pubsub_channels", topics(kChannel).all().size());
    out.Field("pubsub_patterns", topics(kPattern).all().size());
    out.Field("pubsubshard_channels", topics(kShardChannel).all().size());
  });
}

int64_t PubSub::Publish(std::string_view channel, std::string_view payload) {
  if (relay_ != nullptr) [[unlikely]] {
    relay_->Pass(channel, payload);
  }
  return Deliver(channel, payload);
}

int64_t PubSub::Deliver(std::string_view channel, std::string_view payload) {
  Message message(*this, channel, payload);
  if (const Topic* topic = topics(kChannel).Find(channel)) message.SendTo(*topic);
  patterns_.ForEachMatch(channel, [&message](const Topic& topic) { message.SendTo(topic); });
  return message.sent();
}

int64_t PubSub::CountReceivers(std::string_view channel) {
  int64_t count = 0;
  const auto add = [&count](const Topic& topic) {
    count += std::ranges::count_if(topic.subscribers, [](auto* each) { return !each->closing(); });
  };
  if (const Topic* topic = topics(kChannel).Find(channel)) add(*topic);
  patterns_.ForEachMatch(channel, add);
  return count;
}

int64_t PubSub::PublishToShard(std::string_view channel, std::string_view payload) {
  Message message(*this, channel, payload);
  if (const Topic* topic = topics(kShardChannel).Find(channel)) message.SendTo(*topic);
  return message.sent();
}

Status PubSub::CheckRoom(const Client& client, TopicKind kind,
                         std::span<const std::string_view> names) const {
  const auto held = weights_.find(&client);
  size_t weight = held == weights_.end() ? 0 : held->second;
  for (const std::string_view name : names) weight += WeightOf(kind, name);
  if (weight <= clients_.max_input_size()) return Ok();
  return Error("ERR this client's subscriptions would pass client-query-buffer-limit");
}

void PubSub::Subscribe(Client& client, TopicKind kind, std::string_view name) {
  Topic* topic = topics(kind).Join(client, name);
  if (topic == nullptr) return;
  if (topic->subscribers.size() == 1) {
    topic->head = HeadOf(kind, name);
    if (kind == kPattern) KB_CHECK(patterns_.Insert(name, topic).ok());
  }
  Count(client, kind, name, +1);
  if (relay_ != nullptr && kind != kShardChannel) relay_->Joined(client, kind, *topic);
}

void PubSub::Unsubscribe(Client& client, TopicKind kind, std::string_view name) {
  Topic* topic = topics(kind).Find(name);
  if (topic == nullptr) return;
  if (topic->HasOnly(client)) {
    if (kind == kPattern) patterns_.Erase(name, topic);
    if (relay_ != nullptr && kind != kShardChannel) relay_->Ending(*topic);
  }
  if (topics(kind).Leave(client, *topic)) Count(client, kind, name, -1);
}

void PubSub::Count(Client& client, TopicKind kind, std::string_view name, int change) {
  const auto weight = weights_.try_emplace(&client).first;
  weight->second += change * WeightOf(kind, name);
  if (weight->second == 0) weights_.erase(weight);
  Subscriptions held = client.subscriptions;
  (kind == kChannel   ? held.channels
   : kind == kPattern ? held.patterns
                      : held.shard_channels) += change;
  clients_.SetSubscriptions(client, held);
  TellWatchers(kind, name, change);
}

void PubSub::TellWatchers(TopicKind kind, std::string_view name, int change) const {
  for (const Watcher& watcher : watchers_) watcher(kind, name, change);
}

void PubSub::Release(Client& client) {
  if (relay_ != nullptr) relay_->Release(client);
  if (!client.subscribed) return;
  clients_.ReleaseInSteps(client, [this, &client] { return LeaveOne(client); });
}

bool PubSub::LeaveOne(Client& client) {
  for (const TopicKind kind : {kChannel, kPattern, kShardChannel}) {
    if (const Topic* topic = topics(kind).AnyOf(client)) {
      Unsubscribe(client, kind, std::string(topic->name));
      return true;
    }
  }
  return false;
}

}  // namespace keybell
