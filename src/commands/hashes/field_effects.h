#pragma once

#include <cstdint>

#include "commands/effects.h"

// How changes to the fields of a command's key go in the log.
namespace keybell {

// For names and values in turn. It also stands in for HPERSIST and HINCRBY of a field with a
// deadline, since Redis replays those as if the field were gone once that deadline has passed.
inline void LogFields(const Call& call, Args pairs, int64_t deadline) {
  if (!call.logging()) return;
  if (deadline == kNever) return LogJoined(call, {"HSET", call.key()}, pairs);
  const NumberText count(std::ssize(pairs) / 2);
  LogJoined(call, {"HSETEX", call.key(), "PXAT", NumberText(deadline), "FIELDS", count}, pairs);
}

// Not for kNever. A deadline that has passed deletes the fields.
inline void LogFieldDeadline(const Call& call, Args names, int64_t deadline) {
  if (!call.logging()) return;
  if (call.db.HasPassed(deadline)) return LogJoined(call, {"HDEL", call.key()}, names);
  const NumberText count(std::ssize(names));
  LogJoined(call, {"HPEXPIREAT", call.key(), NumberText(deadline), "FIELDS", count}, names);
}

}  // namespace keybell
