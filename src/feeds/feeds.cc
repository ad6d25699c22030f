#include "feeds/feeds.h"

#include "base/hash.h"
#include "commands/streams/stream_arguments.h"
#include "engine/blocking.h"
#include "engine/engine.h"
#include "events/notifications.h"
#include "feeds/authority.h"
#include "feeds/feed_commands.h"
#include "feeds/protection.h"
#include "feeds/reports.h"
#include "feeds/written_keys.h"

namespace keybell {

Feeds::Feeds(Engine& engine, Notifications& notifications)
    : engine_(engine),
      unsynced_(engine.holds()),
      commons_{engine, unsynced_},
      catalog_(commons_),
      recorder_(commons_, catalog_),
      admission_(commons_, catalog_),
      stored_(engine, catalog_, [this] {
        loading_ = true;
        SwitchHooks();
      }) {
  catalog_.OnFirstOrLast([this] { SwitchHooks(); });
  catalog_.OnDefine([this](const Feed& feed) { admission_.Unsettle(feed); });
  SwitchHooks();
  notifications.Exempt([this](int db, std::string_view key) { return catalog_.Find(db, key); });
  AddFeedCommands(engine.commands(), *this);
  AddFeedsInfo(engine.info(), commons_, catalog_);
  engine.AddJob([this](const TimeSlice& slice) { return Trim(slice); });
}

void Feeds::SwitchHooks() {
  const bool any = !catalog_.all().empty();
  engine_.SwitchGate(admission_, any || loading_);
  engine_.SwitchWatcher(*this, any);
  recorder_.Listen();
  admission_.Unsettle();
}

void Feeds::AfterPromotion() {
  for (const auto& [name, feed] : catalog_.all()) feed->StartTerm(engine_.random());
  admission_.Unsettle();
  // As a replica it noted no covered keys.
  if (!catalog_.all().empty()) unsynced_.AddAll();
}

Status Feeds::Check(const Call& call) {
  edits_before_command_ = engine_.keyspace().edits();
  recorder_.set_ignores_misses(call.client.waiter != nullptr);
  if (authority_ != nullptr) KB_TRY(authority_->CheckKeys(call));
  return CheckAgainstFeeds(call, catalog_);
}

void Feeds::AfterCommand(const Call& call) {
  if (IsPublication(call.command)) {
    recorder_.RecordMessage(call.args[1], call.args[2], call.client);
  } else if (call.command.group == Group::kStream &&
             engine_.keyspace().edits() != edits_before_command_) {
    ForEachWrittenKey(call.db.index(), call.command, call.args, [&](const WrittenKey& key) {
      if (Feed* feed = catalog_.Find(key.db, key.name)) AfterGroupsChange(call, *feed);
    });
  }
  unsynced_.HoldIfTouched(call);
}

void Feeds::AfterGroupsChange(const Call& call, Feed& feed) {
  unsynced_.Add(HashBytes(feed.name()));
  if (call.command.name == "xack") {
    for (const std::string_view id : call.args_from(3)) {
      feed.Acknowledged(ParseStreamId(id).value_or(StreamId::Max()));
    }
  } else if (call.command.container != nullptr && !call.command.name.ends_with("consumer")) {
    feed.GroupsChanged();
  }
  if (recorder_.makes_records()) feed.KeepWithinBound();
}

Wake Feeds::Trim(const TimeSlice& slice) {
  constexpr int64_t kPeriod = kMicrosPerSecond;
  Keyspace& keyspace = engine_.keyspace();
  if (loading_ && keyspace.overdue() != Overdue::kKeep) {
    loading_ = false;
    SwitchHooks();
  }
  if (catalog_.all().empty()) return {};
  if (keyspace.overdue() != Overdue::kExpire) {
    admission_.Unsettle();
    return {.steady = slice.start() + kPeriod};
  }
  if (slice.start() < next_sweep_at_) return {.steady = next_sweep_at_};
  // Whoever waits for a record gets it, however briefly it is retained.
  const bool served = engine_.blocking().ServeReady();

  keyspace.ReadClock();
  const auto& feeds = catalog_.all();
  for (auto at = feeds.lower_bound(next_swept_); at != feeds.end();) {
    if (!at->second->Trim()) ++at;
    if (at == feeds.end() || !slice.IsOver()) continue;
    next_swept_ = at->first;
    return Wake::Now();
  }
  next_swept_ = {};
  next_sweep_at_ = slice.start() + kPeriod;
  return served ? Wake::Now() : Wake{.steady = next_sweep_at_};
}

}  // namespace keybell
