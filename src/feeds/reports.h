#pragma once

#include <cstdint>

#include "feeds/catalog.h"
#include "resp/reply.h"

namespace keybell {

class Info;

// How long ago, in milliseconds, the group's oldest unacknowledged record was made; 0 without one.
int64_t OldestUnacknowledgedAge(const Feed::GroupFigures& group, int64_t now);

void ReplyFeedInfo(Reply reply, const Feed& feed, bool durable, int64_t now);
void AddFeedsInfo(Info& info, FeedCommons& commons, const FeedCatalog& catalog);

}  // namespace keybell
