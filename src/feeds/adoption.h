#pragma once

#include "feeds/feed.h"
#include "keyspace/entry.h"

namespace keybell {

class Journal;

// A feed that has been through Redis is a plain stream, which FEED.CREATE makes a feed again.

Status CheckAdoptable(const Entry& entry);
// Makes the new feed go on from its stream's records.
void Adopt(Journal& journal, Feed& feed);

}  // namespace keybell
