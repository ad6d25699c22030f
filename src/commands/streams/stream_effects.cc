#include "commands/streams/stream_effects.h"

#include <algorithm>
#include <string>
#include <vector>

#include "rdb/format.h"
#include "rdb/stream_encoder.h"

namespace keybell {
namespace {

// XSETID ignores a MAXDELETEDID of 0-0. Redis and Valkey read this as the next best ID.
constexpr std::string_view kNoDeletions = "00-1";

NumberText EntriesRead(const ConsumerGroup& group) {
  return group.entries_read ? CountText(*group.entries_read) : NumberText(int64_t{-1});
}

void LogIds(const Call& call, Words head, std::span<const StreamId> ids) {
  if (!call.logging() || ids.empty()) return;
  ItemsEffect effect(call, head);
  for (const StreamId id : ids) effect.Add({StreamIdText(id).view()});
  effect.Finish();
}

void LogCounter(const Call& call, std::string_view key, const StreamRecords& records,
                std::string_view name, std::string_view value) {
  call.LogAs({"XSETID", key, StreamIdText(records.last_id()).view(), name, value});
}

// Only XDEL can take records from the middle, but unlike a trim it counts them as deleted.
void LogGaps(const Call& call, const StreamRecords& records, std::span<const StreamId> ids) {
  if (ids.empty()) return;
  LogDeletions(call, ids);
  const StreamId deleted = records.max_deleted_id();
  const StreamIdText text(deleted);
  LogCounter(call, call.key(), records, "MAXDELETEDID",
             deleted == StreamId() ? kNoDeletions : text.view());
}

}  // namespace

void GroupEffects::AddedConsumer(std::string_view name) const {
  call_.LogAs({"XGROUP", "CREATECONSUMER", key_, group_, name});
}

void GroupEffects::Moved(const ConsumerGroup& group, const StreamRecords& records) const {
  if (!call_.logging()) return;
  // XGROUP SETID holds the count to that of the records added, which XSETID may have lowered.
  const bool exceeds = group.entries_read > records.added();
  if (exceeds) LogCounter(call_, key_, records, "ENTRIESADDED", EntriesRead(group));
  call_.LogAs({"XGROUP", "SETID", key_, group_, StreamIdText(group.last_id).view(), "ENTRIESREAD",
               EntriesRead(group)});
  if (exceeds) LogCounter(call_, key_, records, "ENTRIESADDED", CountText(records.added()));
}

void GroupEffects::Created(const ConsumerGroup& group) const {
  if (!call_.logging()) return;
  call_.LogAs({"XGROUP", "CREATE", key_, group_, StreamIdText(group.last_id).view(), "MKSTREAM",
               "ENTRIESREAD", EntriesRead(group)});
}

void GroupEffects::Acknowledged(std::span<const StreamId> ids) const {
  LogIds(call_, {"XACK", key_, group_}, ids);
}

void GroupEffects::AddToRun(const ConsumerGroup& group, const PendingEntry& entry) {
  if (!run_ || entry.owner != run_model_.owner || entry.delivered_at != run_model_.delivered_at ||
      entry.deliveries != run_model_.deliveries) {
    Finish();
    run_model_ = entry;
    const std::string holder(entry.released() ? HolderOfReleased(group)
                                              : group.pending().OwnerName(entry));
    run_.emplace(call_, Words{"XCLAIM", key_, group_, holder, "0"},
                 Words{"TIME", NumberText(entry.delivered_at), "RETRYCOUNT",
                       NumberText(entry.deliveries), "FORCE", "JUSTID"});
  }
  run_->Add({StreamIdText(entry.id).view()});
}

void GroupEffects::Finish() {
  if (run_) run_->Finish();
}

bool StandsForRelease(const Call& call, const ConsumerGroup& group, std::string_view consumer,
                      int64_t delivered_at) {
  return delivered_at == 0 && IsReplayed(call) && consumer.starts_with(kHolderOfReleased) &&
         group.FindConsumer(consumer) == nullptr;
}

bool StandsForNoDeletions(const Call& call, std::string_view id) {
  return id == kNoDeletions && IsReplayed(call);
}

void LogCounters(const Call& call, const StreamRecords& records) {
  if (!call.logging()) return;
  call.LogAs({"XSETID", call.key(), StreamIdText(records.last_id()).view(), "ENTRIESADDED",
              CountText(records.added()), "MAXDELETEDID",
              StreamIdText(records.max_deleted_id()).view()});
}

void LogDeletions(const Call& call, std::span<const StreamId> ids) {
  LogIds(call, {"XDEL", call.key()}, ids);
}

void LogForgetting(const Call& call, const Stream& stream, StreamId id) {
  if (!call.logging()) return;
  for (const auto& [name, group] : stream.groups()) {
    if (group.pending().Find(id)) GroupEffects(call, call.key(), name).Acknowledged({&id, 1});
  }
}

size_t TrimAndLog(const Call& call, Stream& stream, const TrimRule& rule, References references) {
  if (!call.logging()) return stream.Trim(rule, references, [](StreamId) {});
  std::vector<StreamId> picked;
  const size_t removed = stream.Trim(rule, references, [&](StreamId id) {
    if (references == References::kDelete) LogForgetting(call, stream, id);
    if (references == References::kRespect) picked.push_back(id);
  });
  if (removed == 0) return 0;
  const StreamRecords& records = stream.records();
  if (!records.empty()) {
    LogGaps(call, records, {std::ranges::upper_bound(picked, records.first_id()), picked.end()});
  }
  call.LogAs({"XTRIM", call.key(), "MAXLEN", CountText(records.size())});
  return removed;
}

}  // namespace keybell
