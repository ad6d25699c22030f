#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/hash.h"

namespace keybell {

struct Client;

enum class TopicKind : uint8_t { kChannel, kPattern, kShardChannel };

// A channel or a pattern that has subscribers.
struct Topic {
  bool HasOnly(const Client& client) const {
    return subscribers.size() == 1 && subscribers.front() == &client;
  }

  std::string_view name;
  std::vector<Client*> subscribers;
  // What its messages start with, up to the channel.
  std::string head;
  // For the Relay.
  uint64_t serial = 0;
};

// The topics of one kind, and who subscribes to which. A change takes constant time.
class Topics {
 public:
  using ByName = std::unordered_map<std::string, Topic, BytesHash, std::equal_to<>>;

  Topic* Find(std::string_view name) {
    if (by_name_.empty()) return nullptr;
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : &found->second;
  }
  const ByName& all() const { return by_name_; }

  // The topic, which stays where it is while it has subscribers. Null if the client was one before.
  Topic* Join(Client& client, std::string_view name);
  // False if the client was no subscriber. The topic goes with its last one.
  bool Leave(const Client& client, Topic& topic);

  // One of the client's topics, or null.
  const Topic* AnyOf(const Client& client) const;
  std::vector<std::string> NamesOf(const Client& client) const;

 private:
  // A client's index in the `subscribers` of each of its topics.
  using Places = std::unordered_map<const Topic*, size_t>;

  ByName by_name_;
  std::unordered_map<const Client*, Places> places_;
};

}  // namespace keybell
