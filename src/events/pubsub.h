#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "events/pattern_index.h"
#include "events/scratch.h"
#include "events/topics.h"

namespace keybell {

class Clients;
class Engine;
class Relay;

// Holds the subscriptions and delivers the messages, whether a client or the server publishes them.
class PubSub {
 public:
  // Hears of each subscription as it begins (+1) and ends (-1).
  using Watcher = std::function<void(TopicKind kind, std::string_view name, int change)>;

  explicit PubSub(Engine& engine);

  // A pattern must be one that Glob::Compile takes. Repeating either call does nothing.
  void Subscribe(Client& client, TopicKind kind, std::string_view name);
  void Unsubscribe(Client& client, TopicKind kind, std::string_view name);
  void Watch(Watcher watcher) { watchers_.push_back(std::move(watcher)); }
  // For subscriptions that are held elsewhere, and want this server's messages.
  void TellWatchers(TopicKind kind, std::string_view name, int change) const;

  // Null on a single server.
  Relay* relay() const { return relay_; }
  void SetRelay(Relay* relay) { relay_ = relay; }

  // These return the number of messages sent to this server's clients.
  int64_t Publish(std::string_view channel, std::string_view payload);
  int64_t PublishToShard(std::string_view channel, std::string_view payload);
  // For a message that was published on another server.
  int64_t Deliver(std::string_view channel, std::string_view payload);
  // What Publish would return.
  int64_t CountReceivers(std::string_view channel);

  Topics& topics(TopicKind kind) { return topics_[static_cast<size_t>(kind)]; }

  // Refuses names that would take the client's subscriptions past the limit on its requests.
  Status CheckRoom(const Client& client, TopicKind kind,
                   std::span<const std::string_view> names) const;

 private:
  class Message;

  void Release(Client& client);
  bool LeaveOne(Client& client);
  void Count(Client& client, TopicKind kind, std::string_view name, int change);

  Clients& clients_;
  Relay* relay_ = nullptr;
  std::array<Topics, 3> topics_;
  PatternIndex<Topic> patterns_;
  std::unordered_map<const Client*, size_t> weights_;  // of each subscriber's topics
  Scratch frame_;
  std::vector<Watcher> watchers_;
};

}  // namespace keybell
