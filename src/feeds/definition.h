#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "keyspace/event.h"
#include "resp/request_parser.h"

namespace keybell {

// What a feed records and keeps. Two that mean the same are equal.
struct FeedDefinition {
  static constexpr size_t kMaxPatterns = 1000;
  static constexpr size_t kDefaultMaxBytes = 256 * kMiB;
  static constexpr EventSet kDefaultEvents = kAnnouncedChanges;

  // In the order of kValuesNames: the bits are 1 for new values and 2 for old ones.
  enum class Values : uint8_t { kNone, kNew, kOld, kBoth };
  static constexpr std::string_view kValuesNames[] = {"none", "new", "old", "both"};
  enum class OnFull : uint8_t { kReject, kDrop };
  static constexpr std::string_view kOnFullNames[] = {"reject", "drop"};

  bool wants_new() const { return values == Values::kNew || values == Values::kBoth; }
  bool wants_old() const { return values == Values::kOld || values == Values::kBoth; }
  bool Records(Event event) const { return events.value_or(kDefaultEvents).Has(event); }
  bool RecordsAny(EventSet some) const {
    return !(some - (some - events.value_or(kDefaultEvents))).empty();
  }
  std::vector<std::string_view> RecordedEventNames() const;
  // `max_memory` is 0 for none.
  size_t Bound(size_t max_memory) const;

  // The options that give this definition.
  std::vector<std::string> Words() const;
  // The first option in which they differ, or nothing.
  std::string_view DifferenceFrom(const FeedDefinition& other, size_t max_memory) const;
  // Fails unless this is what the feed of that name has already.
  Status CheckRepeats(std::string_view name, const FeedDefinition& existing,
                      size_t max_memory) const;

  // Sorted, and without repeats.
  std::vector<std::string> matches;
  std::vector<std::string> excludes;
  std::vector<std::string> channels;
  std::optional<EventSet> events;  // without EVENT, also those that later versions add
  Values values = Values::kNone;
  int64_t retain_seconds = 86400;
  std::optional<size_t> max_bytes;
  size_t max_value = kMiB;
  OnFull on_full = OnFull::kReject;
};

// The options of FEED.CREATE.
struct FeedRequest {
  static constexpr size_t kMaxGroups = 1000;

  static Result<FeedRequest> Parse(Args options);

  FeedDefinition definition;
  std::vector<std::string_view> groups;
  bool replace = false;
};

}  // namespace keybell
