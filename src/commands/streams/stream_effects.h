#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "commands/effects.h"
#include "types/stream.h"

// How changes to streams go in the log: as their outcome, in commands that Redis and Valkey know.
namespace keybell {

// The changes to one consumer group.
class GroupEffects {
 public:
  GroupEffects(const Call& call, std::string_view key, std::string_view group)
      : call_(call), key_(key), group_(group) {}

  void AddedConsumer(std::string_view name) const;
  // `group` has a new last ID or count of entries read.
  void Moved(const ConsumerGroup& group, const StreamRecords& records) const;
  void Created(const ConsumerGroup& group) const;
  void Acknowledged(std::span<const StreamId> ids) const;

  // `entry` has been put among the pending ones of `group`. Finish must follow the last.
  void MadePending(const ConsumerGroup& group, const PendingEntry& entry) {
    if (call_.logging()) AddToRun(group, entry);
  }
  void Finish();

 private:
  void AddToRun(const ConsumerGroup& group, const PendingEntry& entry);

  const Call& call_;
  std::string_view key_;
  std::string_view group_;
  // Entries that differ only in their IDs share a command.
  std::optional<ItemsEffect> run_;
  PendingEntry run_model_;
};

// Whether an XCLAIM for this consumer and delivery time is how the log has a release by XNACK.
bool StandsForRelease(const Call& call, const ConsumerGroup& group, std::string_view consumer,
                      int64_t delivered_at);
// Whether the MAXDELETEDID of an XSETID is how the log says that no record counts as deleted.
bool StandsForNoDeletions(const Call& call, std::string_view id);

// These are for the command's key.

void LogCounters(const Call& call, const StreamRecords& records);
void LogDeletions(const Call& call, std::span<const StreamId> ids);
// Call before the ID is removed from the pending entries of all groups.
void LogForgetting(const Call& call, const Stream& stream, StreamId id);
// Stream::Trim, with its effects.
size_t TrimAndLog(const Call& call, Stream& stream, const TrimRule& rule, References references);

}  // namespace keybell
