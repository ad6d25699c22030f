#pragma once

#include <cstdint>
#include <string_view>

#include "commands/streams/stream_effects.h"
#include "engine/call.h"
#include "types/stream.h"

namespace keybell {

// A name as Redis puts it in an error.
inline std::string_view UpToNul(std::string_view name) { return name.substr(0, name.find('\0')); }

// For the writes whose lookup Redis counts as a hit or a miss, as it does a read's.
inline Result<Handle<Stream>> ReadAndEdit(Call& call) {
  call.db.Inspect(call.key());
  return call.db.Edit<Stream>(call.key());
}

// These two are for commands that go: NAME key group ...
inline ConsumerGroup* FindGroup(const Call& call, Handle<Stream>& stream) {
  return stream ? stream->FindGroup(call.args[2]) : nullptr;
}
inline Status NoSuchKeyOrGroup(const Call& call) {
  return Error("NOGROUP No such key '{}' or consumer group '{}'", UpToNul(call.key()),
               UpToNul(call.args[2]));
}

// For subcommands, which go: NAME SUBCOMMAND key group ...
inline Status NoSuchGroup(const Call& call) {
  return Error("NOGROUP No such consumer group '{}' for key name '{}'", UpToNul(call.args[3]),
               UpToNul(call.args[2]));
}

// The consumer that is reading or claiming, which comes into being if it is new. That a known one
// was seen is no change to commit: an idle consumer's polls would fill the log.
inline StreamConsumer& Attend(Handle<Stream>& stream, ConsumerGroup& group, std::string_view name,
                              int64_t now, const GroupEffects& effects) {
  if (StreamConsumer* known = group.FindConsumer(name)) {
    known->seen_at = now;
    return *known;
  }
  StreamConsumer& added = group.AddConsumer(name, now);
  stream.Commit(Event::kXgroupCreateconsumer);
  effects.AddedConsumer(name);
  return added;
}

// The highest count marks an entry as failed for good, and stays.
inline int64_t OneMore(int64_t deliveries) { return deliveries + (deliveries < INT64_MAX ? 1 : 0); }

// Never negative, even after the clock has stepped back.
inline int64_t Elapsed(int64_t since, int64_t now) { return now > since ? now - since : 0; }

inline bool HasIdled(const PendingEntry& entry, int64_t min_idle, int64_t now) {
  return entry.released() || Elapsed(entry.delivered_at, now) >= min_idle;
}

}  // namespace keybell
