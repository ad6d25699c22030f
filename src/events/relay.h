#pragma once

#include <string_view>

#include "base/result.h"
#include "events/topics.h"

namespace keybell {

// Carries pub/sub beyond this server. Of shard channels it hears nothing.
class Relay {
 public:
  // A client has subscribed, and has yet to get its confirmation.
  virtual void Joined(Client& client, TopicKind kind, Topic& topic) = 0;
  // The topic's last subscriber is about to leave it.
  virtual void Ending(const Topic& topic) = 0;
  // As Clients::OnRelease.
  virtual void Release(Client& client) = 0;

  // Is asked before a client's PUBLISH. True if another server is to publish it in this one's
  // place, so that it comes back as that server's message.
  virtual Result<bool> HandOver(Client& client, std::string_view channel,
                                std::string_view payload) = 0;
  // Hears of each message that is published here.
  virtual void Pass(std::string_view channel, std::string_view payload) = 0;

 protected:
  ~Relay() = default;
};

}  // namespace keybell
