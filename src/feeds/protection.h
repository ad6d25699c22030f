#pragma once

#include "engine/call.h"
#include "feeds/catalog.h"

namespace keybell {

// Refuses a command that would harm a feed, or read past records that are gone without saying so.
Status CheckAgainstFeeds(const Call& call, const FeedCatalog& catalog);

}  // namespace keybell
