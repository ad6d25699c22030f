#include "commands/keys/commands.h"
#include "engine/engine.h"
#include "types/set.h"
#include "types/string.h"

namespace keybell {
namespace {

// OBJECT ENCODING key
Status Encoding(Call& call, const Entry& entry) {
  const Value value = entry.value();
  if (entry.type() == Type::kString) return call.reply.Bulk(String(value).encoding());
  if (entry.type() == Type::kSet) return call.reply.Bulk(Set(value).encoding());
  return call.reply.Bulk(value.boxed() ? value.object().encoding() : "listpack");
}

constexpr std::string_view kNoteOnSwitching =
    "Please note that when switching between policies at runtime LRU and LFU data will take some "
    "time to adjust.";

// OBJECT IDLETIME key
Status IdleTime(Call& call, const Entry& entry) {
  const AccessTracker& access = call.engine.keyspace().access();
  if (access.mode() == AccessTracker::Mode::kFrequency) {
    return Error("ERR An LFU maxmemory policy is selected, idle time not tracked. {}",
                 kNoteOnSwitching);
  }
  return call.reply.Integer(access.IdleSeconds(entry));
}

// OBJECT FREQ key
Status Frequency(Call& call, const Entry& entry) {
  const AccessTracker& access = call.engine.keyspace().access();
  if (access.mode() != AccessTracker::Mode::kFrequency) {
    return Error("ERR An LFU maxmemory policy is not selected, access frequency not tracked. {}",
                 kNoteOnSwitching);
  }
  return call.reply.Integer(access.Frequency(entry));
}

// OBJECT REFCOUNT key
Status ReferenceCount(Call& call, const Entry& /*entry*/) { return call.reply.Integer(1); }

template <Status (*kDescribe)(Call&, const Entry&)>
Status OfKey(Call& call) {
  const Entry* entry = call.db.Peek(call.args[2]);
  // As in Redis, a miss counts but raises no event.
  KeyspaceStats& stats = call.engine.keyspace().stats();
  ++(entry != nullptr ? stats.hits : stats.misses);
  if (entry == nullptr) return call.reply.Null();
  return kDescribe(call, *entry);
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"object", nullptr, -2, 0, {}, {},
     "Tells how a key is stored and used."},
    {"object|encoding", OfKey<Encoding>, 3, kReadOnly, {Key(2, kRO)}, {},
     "Names the form in which a key's value is stored."},
    {"object|idletime", OfKey<IdleTime>, 3, kReadOnly, {Key(2, kRO)}, {},
     "Gives the seconds since a key was last used."},
    {"object|freq", OfKey<Frequency>, 3, kReadOnly, {Key(2, kRO)}, {},
     "Tells how often a key is used, under an LFU eviction policy."},
    {"object|refcount", OfKey<ReferenceCount>, 3, kReadOnly, {Key(2, kRO)}, {},
     "Gives 1, since keys never share a value."},
};
// clang-format on

}  // namespace

void AddObjectCommands(CommandTable& table) { table.Add(Group::kGeneric, kRows); }

}  // namespace keybell
