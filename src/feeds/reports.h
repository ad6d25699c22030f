#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "feeds/catalog.h"
#include "resp/reply.h"

namespace keybell {

class Info;

// How long ago, in milliseconds, the group's oldest unacknowledged record was made; 0 without one.
int64_t OldestUnacknowledgedAge(const Feed::GroupFigures& group, int64_t now);

// The greatest lag among a feed's groups, and the greatest such age.
struct GroupBacklog {
  uint64_t lag = 0;
  int64_t millis = 0;
};
GroupBacklog WorstOf(std::span<const Feed::GroupFigures> groups, int64_t now);

// Starts a map with the definition's fields. `more` further fields must follow.
void ReplyDefinition(Reply reply, const FeedDefinition& definition, size_t bound, size_t more);
void ReplyFeedInfo(Reply reply, const Feed& feed, bool durable, int64_t now);
void AddFeedsInfo(Info& info, FeedCommons& commons, const FeedCatalog& catalog);

}  // namespace keybell
