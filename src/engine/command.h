#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/function_ref.h"
#include "base/result.h"
#include "keyspace/event.h"
#include "resp/request_parser.h"

namespace keybell {

struct Call;

// The heading under which a command is listed. It also gives the command an ACL category.
enum class Group : uint8_t {
  kGeneric,
  kString,
  kList,
  kSet,
  kSortedSet,
  kHash,
  kStream,
  kBitmap,
  kHyperLogLog,
  kGeo,
  kBloom,
  kPubSub,
  kTransactions,
  kConnection,
  kServer,
  kScripting,
  kCluster,
  kFeed,
};

enum CommandFlag : uint32_t {
  // As COMMAND reports them.
  kWrite = 1 << 0,
  kReadOnly = 1 << 1,
  kDenyOom = 1 << 2,
  kAdmin = 1 << 3,
  kPubSub = 1 << 4,
  kNoScript = 1 << 5,
  kBlocking = 1 << 6,
  kLoading = 1 << 7,
  kStale = 1 << 8,
  kSkipMonitor = 1 << 9,
  kSkipSlowlog = 1 << 10,
  kFast = 1 << 11,
  kNoAuth = 1 << 12,
  kNoMulti = 1 << 13,
  kAllowBusy = 1 << 14,
  kNoAsyncLoading = 1 << 15,

  // ACL categories that follow neither from the flags above nor from the group.
  kDangerous = 1 << 16,
  kKeyspaceCategory = 1 << 17,
  kConnectionCategory = 1 << 18,
  kCollectionCategories = 1 << 19,  // list, set and sorted set, in place of the group's
  kAdminCategory = 1 << 20,

  kBrief = 1 << 24,            // not called fast, but as quick: the clock need not be read after it
  kWhileSubscribed = 1 << 25,  // allowed in RESP2's subscriber mode
  kNeverQueued = 1 << 26,      // runs at once inside MULTI
  kMayReplicate = 1 << 27,     // no write, but it can reach replicas
  kNoMandatoryKeys = 1 << 28,  // its key specs may find none
};

// What a command does with a key, as COMMAND reports it: one of the first four, and any others.
enum KeyFlag : uint16_t {
  kRO = 1 << 0,  // only reads it
  kRW = 1 << 1,  // edits it
  kOW = 1 << 2,  // replaces it
  kRM = 1 << 3,  // removes it
  kAccess = 1 << 4,
  kUpdate = 1 << 5,
  kInsert = 1 << 6,
  kDelete = 1 << 7,
  kNotKey = 1 << 8,  // a shard channel, which is routed like a key
  kIncomplete = 1 << 9,
  kVariableFlags = 1 << 10,
};

// Where some of a command's keys are. Make one with the functions below.
struct KeySpec {
  bool operator==(const KeySpec&) const = default;
  constexpr explicit operator bool() const { return flags != 0; }

  uint16_t flags = 0;
  // The search begins at this argument or, with a keyword, after the first one from here on.
  int8_t start = 0;
  std::string_view keyword;
  // Either the first argument counts the keys, or `last` is the final one: from the beginning if
  // it is 0 or more, and otherwise from the end.
  bool counted = false;
  int8_t last = 0;
  int8_t step = 1;
  // Only this fraction (1/share) of the remaining arguments are keys.
  int8_t share = 0;
  // In place of all that: gives the key's index, or 0 if there is none.
  size_t (*find)(Args) = nullptr;
  // With kVariableFlags: the flags that these arguments need.
  int (*flags_for)(Args) = nullptr;
};

constexpr KeySpec Key(int8_t index, int flags) { return {static_cast<uint16_t>(flags), index}; }
// From `first` to `last`, which counts from the end: -1 is the last argument.
constexpr KeySpec Keys(int8_t first, int8_t last, int flags, int8_t step = 1) {
  return {static_cast<uint16_t>(flags), first, {}, false, last, step};
}
// A count at `index`, then that many keys.
constexpr KeySpec CountedKeys(int8_t index, int flags, int8_t step = 1) {
  return {static_cast<uint16_t>(flags), index, {}, true, 0, step};
}
constexpr KeySpec KeyAfter(std::string_view keyword, int8_t search_from, int flags) {
  return {static_cast<uint16_t>(flags), search_from, keyword};
}
// The first half of what follows a keyword.
constexpr KeySpec HalfAfter(std::string_view keyword, int8_t search_from, int flags) {
  return {static_cast<uint16_t>(flags), search_from, keyword, false, -1, 1, 2};
}

// A key that only the command's own grammar can find. COMMAND calls its place unknown.
constexpr KeySpec KeyFoundBy(size_t (*find)(Args), int flags) {
  return {.flags = static_cast<uint16_t>(flags), .find = find};
}

// Gets a pattern, which is an argument or static, and whether it is for channels instead of keys.
using PatternVisitor = FunctionRef<void(const std::string_view& glob, bool of_channels)>;

// A handler either replies or returns an error, never both.
using Handler = Status (*)(Call&);

// One row of the command table.
struct CommandRow {
  // In lower case. A subcommand is "config|get", and needs a row for "config" before it.
  std::string_view name;
  // Null for a command that is only a container of subcommands.
  Handler handler;
  // The number of words, its name included; -n is at least n.
  int arity;
  uint32_t flags;
  std::array<KeySpec, 3> keys;
  // What it can raise, besides kRemarks and the expiry of what it touches.
  EventSet events;
  std::string_view summary;
  // The argument that names an element in the first key's collection, if prefetching that pays.
  uint8_t element = 0;
  // If its user must be allowed to read all that some patterns can match.
  void (*for_each_pattern)(Args, PatternVisitor) = nullptr;
};

}  // namespace keybell
