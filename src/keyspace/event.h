#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace keybell {

// Every event: its name in notifications, and its class's letter in notify-keyspace-events.
#define KB_EVENTS(X)                                     \
  X(kDel, "del", 'g')                                    \
  X(kExpire, "expire", 'g')                              \
  X(kPersist, "persist", 'g')                            \
  X(kRenameFrom, "rename_from", 'g')                     \
  X(kRenameTo, "rename_to", 'g')                         \
  X(kMoveFrom, "move_from", 'g')                         \
  X(kMoveTo, "move_to", 'g')                             \
  X(kCopyTo, "copy_to", 'g')                             \
  X(kRestore, "restore", 'g')                            \
  X(kSet, "set", '$')                                    \
  X(kSetrange, "setrange", '$')                          \
  X(kAppend, "append", '$')                              \
  X(kIncrby, "incrby", '$')                              \
  X(kIncrbyfloat, "incrbyfloat", '$')                    \
  X(kSetbit, "setbit", '$')                              \
  X(kPfadd, "pfadd", '$')                                \
  X(kLpush, "lpush", 'l')                                \
  X(kRpush, "rpush", 'l')                                \
  X(kLpop, "lpop", 'l')                                  \
  X(kRpop, "rpop", 'l')                                  \
  X(kLinsert, "linsert", 'l')                            \
  X(kLset, "lset", 'l')                                  \
  X(kLrem, "lrem", 'l')                                  \
  X(kLtrim, "ltrim", 'l')                                \
  X(kSortstore, "sortstore", 'l')                        \
  X(kSadd, "sadd", 's')                                  \
  X(kSrem, "srem", 's')                                  \
  X(kSpop, "spop", 's')                                  \
  X(kSinterstore, "sinterstore", 's')                    \
  X(kSunionstore, "sunionstore", 's')                    \
  X(kSdiffstore, "sdiffstore", 's')                      \
  X(kHset, "hset", 'h')                                  \
  X(kHdel, "hdel", 'h')                                  \
  X(kHincrby, "hincrby", 'h')                            \
  X(kHincrbyfloat, "hincrbyfloat", 'h')                  \
  X(kHexpire, "hexpire", 'h')                            \
  X(kHpersist, "hpersist", 'h')                          \
  X(kHexpired, "hexpired", 'h')                          \
  X(kZadd, "zadd", 'z')                                  \
  X(kZincr, "zincr", 'z')                                \
  X(kZrem, "zrem", 'z')                                  \
  X(kZremrangebyscore, "zremrangebyscore", 'z')          \
  X(kZremrangebyrank, "zremrangebyrank", 'z')            \
  X(kZremrangebylex, "zremrangebylex", 'z')              \
  X(kZpopmin, "zpopmin", 'z')                            \
  X(kZpopmax, "zpopmax", 'z')                            \
  X(kZinterstore, "zinterstore", 'z')                    \
  X(kZunionstore, "zunionstore", 'z')                    \
  X(kZdiffstore, "zdiffstore", 'z')                      \
  X(kZrangestore, "zrangestore", 'z')                    \
  X(kGeoradiusstore, "georadiusstore", 'z')              \
  X(kGeosearchstore, "geosearchstore", 'z')              \
  X(kXadd, "xadd", 't')                                  \
  X(kXdel, "xdel", 't')                                  \
  X(kXtrim, "xtrim", 't')                                \
  X(kXsetid, "xsetid", 't')                              \
  X(kXgroupCreate, "xgroup-create", 't')                 \
  X(kXgroupDestroy, "xgroup-destroy", 't')               \
  X(kXgroupSetid, "xgroup-setid", 't')                   \
  X(kXgroupCreateconsumer, "xgroup-createconsumer", 't') \
  X(kXgroupDelconsumer, "xgroup-delconsumer", 't')       \
  X(kBfReserve, "bf.reserve", 'd')                       \
  X(kBfAdd, "bf.add", 'd')                               \
  X(kBfMadd, "bf.madd", 'd')                             \
  X(kBfInsert, "bf.insert", 'd')                         \
  X(kBfLoadchunk, "bf.loadchunk", 'd')                   \
  X(kExpired, "expired", 'x')                            \
  X(kEvicted, "evicted", 'e')                            \
  X(kKeymiss, "keymiss", 'm')                            \
  X(kNew, "new", 'n')                                    \
  X(kOverwritten, "overwritten", 'o')                    \
  X(kTypeChanged, "type_changed", 'c')                   \
  X(kCountCached, "", '\0')                              \
  X(kGroupProgress, "", '\0') /* deliveries and acknowledgements, never announced */

enum class Event : uint8_t {
#define KB_EVENT_ENUMERATOR(enumerator, name, letter) enumerator,
  KB_EVENTS(KB_EVENT_ENUMERATOR)
#undef KB_EVENT_ENUMERATOR
};

struct EventInfo {
  std::string_view name;
  char letter;
};

inline constexpr EventInfo kEventTable[] = {
#define KB_EVENT_INFO(enumerator, name, letter) {name, letter},
    KB_EVENTS(KB_EVENT_INFO)
#undef KB_EVENT_INFO
};
inline constexpr size_t kEventCount = std::size(kEventTable);

constexpr const EventInfo& InfoOf(Event event) { return kEventTable[static_cast<size_t>(event)]; }

class EventSet {
 public:
  constexpr EventSet() = default;
  constexpr EventSet(std::initializer_list<Event> events) {
    for (const Event event : events) Add(event);
  }

  static constexpr EventSet All() {
    EventSet all;
    all.words_[0] = all.words_[1] = UINT64_MAX;
    return all;
  }

  constexpr void Add(Event event) { words_[WordOf(event)] |= BitOf(event); }
  constexpr bool Has(Event event) const { return (words_[WordOf(event)] & BitOf(event)) != 0; }
  constexpr bool empty() const { return (words_[0] | words_[1]) == 0; }

  friend constexpr EventSet operator|(EventSet left, EventSet right) {
    for (size_t i = 0; i < kWords; ++i) left.words_[i] |= right.words_[i];
    return left;
  }
  friend constexpr EventSet operator-(EventSet left, EventSet right) {
    for (size_t i = 0; i < kWords; ++i) left.words_[i] &= ~right.words_[i];
    return left;
  }

 private:
  static constexpr size_t kWords = 2;
  static_assert(kEventCount <= 64 * kWords);

  static constexpr size_t WordOf(Event event) { return static_cast<size_t>(event) / 64; }
  static constexpr uint64_t BitOf(Event event) {
    return uint64_t{1} << (static_cast<size_t>(event) % 64);
  }

  uint64_t words_[kWords] = {};
};

// These remark on a lookup or accompany another event; they are no change of their own.
inline constexpr EventSet kRemarks = {Event::kKeymiss, Event::kNew, Event::kOverwritten,
                                      Event::kTypeChanged};
// kCountCached is PFCOUNT noting its answer in the value, which no listener needs to hear of.
inline constexpr EventSet kAnnouncedChanges =
    EventSet::All() - kRemarks - EventSet{Event::kCountCached, Event::kGroupProgress};

}  // namespace keybell
