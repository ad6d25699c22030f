#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "keyspace/event.h"

namespace keybell {

// The families of channels that announce events, in the order in which they do.
enum Family : uint8_t {
  kKeyspace,
  kKeyevent,
  kSubkeyspace,
  kSubkeyevent,
  kSubkeyspaceItem,
  kSubkeyspaceEvent,
};

struct FamilyInfo {
  char letter;  // in notify-keyspace-events
  std::string_view prefix;
  bool ends_with_event = false;
  bool names_fields = false;
};

inline constexpr std::array<FamilyInfo, 6> kFamilies = {{
    {.letter = 'K', .prefix = "__keyspace@"},
    {.letter = 'E', .prefix = "__keyevent@", .ends_with_event = true},
    {.letter = 'S', .prefix = "__subkeyspace@", .names_fields = true},
    {.letter = 'T', .prefix = "__subkeyevent@", .ends_with_event = true, .names_fields = true},
    {.letter = 'I', .prefix = "__subkeyspaceitem@", .names_fields = true},
    {.letter = 'V', .prefix = "__subkeyspaceevent@", .names_fields = true},
}};

// One event, as one family announces it.
struct Announcement {
  Family family;
  Event event;
};

// All that a subscription might receive. It goes by the two ends of the name, so it can list too
// much but never too little. A pattern must be one that Glob::Compile takes.
std::vector<Announcement> ReachOfChannel(std::string_view channel);
std::vector<Announcement> ReachOfPattern(std::string_view pattern);

}  // namespace keybell
