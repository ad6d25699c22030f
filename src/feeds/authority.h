#pragma once

#include <string_view>

#include "engine/call.h"
#include "feeds/definition.h"

namespace keybell {

inline constexpr std::string_view kNoSuchFeed = "ERR no such feed";

// What answers for feeds where they are not this server's alone: in a cluster. Its methods are the
// commands' handlers, from the point at which syntax and permissions have been checked.
class FeedAuthority {
 public:
  virtual Status Create(Call& call, FeedRequest request) = 0;
  virtual Status Drop(Call& call) = 0;
  virtual Status List(Call& call) = 0;
  virtual Status ListPartitions(Call& call) = 0;
  // FEED.INFO of a key that is no feed on this server.
  virtual Status Describe(Call& call) = 0;
  // Refuses a stream command that would take a missing key for a feed without records, and any
  // that would put a key in a partition's way.
  virtual Status CheckKeys(const Call& call) = 0;

 protected:
  ~FeedAuthority() = default;
};

}  // namespace keybell
