#pragma once

#include "engine/call.h"
#include "feeds/feed.h"

namespace keybell {

// A feed that has been through Redis is a plain stream, which FEED.CREATE makes a feed again.

Status CheckAdoptable(const Entry& entry);
// Makes the new feed go on from its stream's records.
void Adopt(const Call& call, Feed& feed);

}  // namespace keybell
