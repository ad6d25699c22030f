#include "feeds/admission.h"

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "commands/streams/stream_arguments.h"
#include "engine/engine.h"
#include "engine/key_positions.h"
#include "engine/memory/memory_limit.h"
#include "engine/transactions.h"
#include "feeds/written_keys.h"

namespace keybell {
namespace {

Status Reject(Feed& feed) {
  ++feed.rejected;
  const std::vector<Feed::GroupFigures> groups = feed.Groups();
  const Feed::GroupFigures& behind =
      *std::ranges::max_element(groups, {}, [](auto& group) { return group.lag + group.pending; });
  return Error(
      "FEEDFULL feed {} is full: group {} has {} records to read and {} to acknowledge. Let its "
      "consumers catch up, remove it with XGROUP DESTROY, or use FEED.CREATE ... REPLACE with a "
      "higher MAXBYTES or ONFULL DROP",
      Quote(feed.name()), Quote(behind.name), behind.lag, behind.pending);
}

bool MayRunWritingScript(const Command& command) {
  return command.group == Group::kScripting && !command.Has(kReadOnly) && command.keys[0];
}

}  // namespace

bool IsPublication(const Command& command) {
  return command.Has(kPubSub) && (command.name == "publish" || command.name == "spublish");
}

FeedAdmission::FeedAdmission(FeedCommons& commons, FeedCatalog& catalog)
    : Gate(Stage::kFeeds), commons_(commons), catalog_(catalog) {
  writer_.authenticated = true;
  static constexpr CommandRow kRow = {"publish", nullptr, 3, kWrite | kDenyOom};
  write_ = Command{kRow, Group::kPubSub};
  commons.engine.memory_limit().SetAppeal(std::bind_front(&FeedAdmission::Appeal, this));
}

Status FeedAdmission::Admit(const Client& client, const Command& command, Args args) {
  if (&client == &writer_ || client.script_has_written) return Ok();
  const size_t limit = commons_.engine.memory_limit().limit();
  if (settled_for_limit_ != limit || !unsettled_.empty()) Settle(limit);
  if (IsPublication(command)) KB_TRY(AdmitPublication(client, args));
  if (client.in_transaction && client.caller == nullptr) {
    // Only at EXEC is it known whether the transaction drains a feed.
    return command.name == "exec" ? AdmitTransaction(client) : Ok();
  }
  // A transaction was judged as a whole. Its XACK must not commit without its script's effect.
  if (commons_.rejecting == 0 || client.principal().in_transaction) return Ok();
  Feed* obstacle = FindObstacle(client.db, command, args, false);
  return obstacle == nullptr ? Ok() : Reject(*obstacle);
}

void FeedAdmission::Unsettle(const Feed& feed) {
  if (settled_for_limit_) unsettled_.emplace(feed.db(), feed.name());
}

void FeedAdmission::Settle(size_t limit) {
  if (commons_.engine.keyspace().overdue() != Overdue::kExpire) return;
  if (std::exchange(settled_for_limit_, limit) != limit) {
    for (const auto& [name, feed] : catalog_.all()) feed->KeepWithinBound();
  } else {
    for (const auto& [db, name] : unsettled_) {
      if (Feed* feed = catalog_.Find(db, name)) feed->KeepWithinBound();
    }
  }
  unsettled_.clear();
}

// A message that a feed records is a write.
Status FeedAdmission::AdmitPublication(const Client& client, Args args) {
  Engine& engine = commons_.engine;
  if (engine.keyspace().overdue() == Overdue::kKeep) {
    // Which channels are recorded is not known yet.
    return Error(kStillLoading);
  }
  catalog_.FindRecording(args[1], found_);
  if (found_.empty()) return Ok();
  if (engine.keyspace().IsPausedFor(Keyspace::Pause::kReplica)) {
    return Error("READONLY feed {} records this channel, so publish on the primary",
                 Quote(found_.front()->name()));
  }
  writer_is_queued_ = client.in_transaction && client.caller == nullptr;
  writer_.in_transaction = client.in_transaction || client.caller != nullptr;
  return engine.Admit(writer_, write_, args);
}

Status FeedAdmission::AdmitTransaction(const Client& client) {
  using enum MemoryLimit::Ruling;
  if (commons_.rejecting == 0) return Ok();
  const bool drains = DrainsAFullFeed(client);
  Feed* obstacle = nullptr;
  const auto is_obstructed = [&](int db, const Command& command, Args args) {
    obstacle = FindObstacle(db, command, args, true);
    return obstacle != nullptr;
  };
  if (!drains && AnyQueued(client, is_obstructed)) return Reject(*obstacle);
  commons_.engine.memory_limit().set_ruling(drains ? kExempt : kLimited);
  return Ok();
}

// A full feed keeps keys from being evicted, so want of memory must not keep it full.
Status FeedAdmission::Appeal(const Client& client, const Command& command, Status refusal) {
  if (commons_.rejecting == 0) return refusal;
  const MemoryLimit& limit = commons_.engine.memory_limit();
  const bool awaits_exec = (&client == &writer_ ? writer_is_queued_ : client.in_transaction) &&
                           limit.ruling() == MemoryLimit::Ruling::kNone;
  if (awaits_exec && (command.name != "exec" || DrainsAFullFeed(client))) return Ok();
  if (!limit.evicts()) return refusal;
  for (const auto& [name, feed] : catalog_.all()) {
    if (!feed->rejecting() || !feed->definition().Records(Event::kEvicted)) continue;
    return Error("{} Feed {} is full, so the keys that it covers cannot be evicted.",
                 refusal.message(), Quote(feed->name()));
  }
  return refusal;
}

// Follows the transaction's SELECTs.
bool FeedAdmission::AnyQueued(const Client& client,
                              FunctionRef<bool(int db, const Command&, Args)> test) const {
  int db = client.db;
  return Transactions::AnyQueued(client, [&](int, const Command& command, Args args) {
    if (command.name == "select") {
      const int64_t index = ParseInteger(args[1]).value_or(-1);
      if (index >= 0 && index < commons_.engine.keyspace().database_count()) db = index;
    }
    return test(db, command, args);
  });
}

bool FeedAdmission::DrainsAFullFeed(const Client& client) const {
  return AnyQueued(client, [this](int db, const Command& command, Args args) {
    return DrainsAFullFeed(db, command, args);
  });
}

// XACK key group id [id ...], or a script that names the feed, presumably for that.
bool FeedAdmission::DrainsAFullFeed(int db, const Command& command, Args args) const {
  if (MayRunWritingScript(command)) {
    bool names_one = false;
    ForEachKey(command, args, [&](std::string_view key, int /*flags*/) {
      const Feed* named = catalog_.Find(db, key);
      names_one |= named != nullptr && named->rejecting();
    });
    return names_one;
  }
  const Feed* feed = command.name == "xack" ? catalog_.Find(db, args[1]) : nullptr;
  if (feed == nullptr || !feed->rejecting()) return false;
  const Stream stream = feed->stream();
  const ConsumerGroup* group = stream.FindGroup(args[2]);
  return group != nullptr && std::ranges::any_of(args.subspan(3), [group](std::string_view text) {
           const std::optional<StreamId> id = ParseStreamId(text);
           return id && group->pending().Find(*id);
         });
}

Feed* FeedAdmission::FindObstacle(int db, const Command& command, Args args, bool queued) {
  // No record is made now, and what is full is not settled.
  if (commons_.engine.keyspace().overdue() != Overdue::kExpire) return nullptr;
  Feed* obstacle = nullptr;
  if (IsPublication(command)) {
    catalog_.FindRecording(args[1], found_);
    const auto full = std::ranges::find_if(found_, &Feed::rejecting);
    return full == found_.end() ? nullptr : *full;
  }
  const auto check = [&](int in_db, std::string_view key, const auto& possible_events) {
    if (obstacle != nullptr || catalog_.Find(in_db, key) != nullptr) return;
    catalog_.FindCovering(in_db, key, found_);
    for (Feed* feed : found_) {
      if (feed->rejecting() && feed->definition().RecordsAny(possible_events())) obstacle = feed;
    }
  };
  if (command.group == Group::kFeed) return nullptr;
  ForEachWrittenKey(db, command, args, [&](const WrittenKey& key) {
    check(key.db, key.name, [&] { return PossibleEvents(command, args, key); });
  });
  // A script alone is judged at its first write. For a transaction that would be too late.
  if (queued && MayRunWritingScript(command)) {
    ForEachKey(command, args, [&](std::string_view key, int /*flags*/) {
      check(db, key, [] { return EventSet::All(); });
    });
  }
  if (!command.Has(kReadOnly)) return obstacle;
  ForEachKey(command, args, [&](std::string_view key, int /*flags*/) {
    if (commons_.engine.keyspace().db(db).Holds(key)) return;
    check(db, key, [] { return EventSet{Event::kKeymiss}; });
  });
  return obstacle;
}

}  // namespace keybell
