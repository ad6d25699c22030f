#include "events/tracking.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "base/memory.h"
#include "engine/acl/user.h"
#include "engine/engine.h"
#include "engine/key_positions.h"

namespace keybell {
namespace {

// A command also meets expiry, and makes feeds grow, and its client knows of neither.
bool IsIntended(const Change& change, const Call& call) {
  if (change.event == Event::kXadd || change.event == Event::kXtrim) {
    if (!call.command.has_one_key_first || change.key != call.key()) return false;
  }
  return change.event != Event::kHexpired && change.event != Event::kExpired &&
         call.command.events.Has(change.event);
}

bool MayReadAnyKey(const User* user) {
  return user == nullptr || user->selectors.front().keys.allow_all();
}

// Any pattern counts, since one for writing also lets EXISTS, TYPE or STRLEN through.
bool MayRead(const User& user, std::string_view key) {
  return std::ranges::any_of(user.selectors, [key](const Selector& selector) {
    return selector.keys.Allow(key, kNoAccess);
  });
}

bool HearsOfOnlySomeKeys(const Tracker& tracker) {
  return tracker.mode == Tracker::Mode::kBroadcast && !MayReadAnyKey(tracker.client.user);
}

// A link of replication has no place for a push.
bool CanListen(const Client& client) {
  return client.role == Client::Role::kOrdinary && !client.closing();
}

}  // namespace

Tracking::Tracking(Engine& engine) : engine_(engine), max_memory_(AvailableMemory() / 8) {
  engine.AddJob([this](const TimeSlice& slice) { return Tidy(slice); });
  engine.settings().Add({"tracking-table-max-keys", IntegerValue(max_keys_, 0, INT64_MAX),
                         "The most keys that are remembered for clients' caches; 0 is no limit."});
  engine.info().Add("Clients",
                    [this](InfoWriter& out) { out.Field("tracking_clients", trackers_.size()); });
  engine.info().Add("Stats", [this](InfoWriter& out) {
    out.Field("tracking_total_keys", read_keys_.size());
    out.Field("tracking_total_items", read_keys_.pairs());
    out.Field("tracking_total_prefixes", broadcasts_.prefix_count());
  });
}

Tracker& Tracking::Start(Client& client) {
  if (client.tracker != nullptr) return *client.tracker;
  auto tracker = std::make_unique<Tracker>(Tracker{client, ++last_cache_});
  tracker->user = client.user;
  client.tracker = tracker.get();
  trackers_.emplace(last_cache_, std::move(tracker));
  caches_are_empty_ = false;
  if (trackers_.size() == 1) Listen();
  return *client.tracker;
}

void Tracking::Stop(Client& client) {
  Tracker* tracker = client.tracker;
  if (tracker == nullptr) return;
  for (const std::string& prefix : tracker->prefixes) broadcasts_.Leave(prefix, *tracker);
  Disown(*tracker);
  client.tracker = nullptr;
  trackers_.erase(uint64_t{tracker->cache});
  no_loop_call_ = nullptr;
  if (trackers_.empty()) Listen();
}

void Tracking::Listen() {
  const bool on = !trackers_.empty();
  engine_.SwitchWatcher(*this, on);
  engine_.keyspace().observers().Listen(*this, {on ? EventSet::All() - kRemarks : EventSet()});
}

void Tracking::AddPrefix(Tracker& tracker, std::string_view prefix) {
  if (tracker.prefixes.emplace(prefix).second) broadcasts_.Join(prefix, tracker);
  if (std::exchange(has_broadcast_job_, true)) return;
  // Added this late, it runs after every job that can change a key.
  engine_.AddJob([this](const TimeSlice& /*slice*/) {
    Broadcast();
    return Wake{};
  });
}

void Tracking::BeforeCommand(const Call& call) {
  caches_are_empty_ = false;
  Tracker* tracker = call.client.principal().tracker;
  no_loop_call_ = tracker != nullptr && tracker->no_loop ? &call : nullptr;
  if (tracker != nullptr && !tracker->client.in_transaction) {
    tracker->exception_in_transaction = tracker->has_exception();  // in case this is MULTI
  }
}

void Tracking::AfterCommand(const Call& call) {
  no_loop_call_ = nullptr;
  const Command& command = call.command;
  if (command.Has(kAdmin) && (command.name == "acl|setuser" || command.name == "acl|load")) {
    AfterRulesChange(call);
  }
  Tracker* tracker = call.client.principal().tracker;
  if (tracker == nullptr) return;
  const User* user = tracker->client.user;
  if (std::exchange(tracker->user, user) != user && HearsOfOnlySomeKeys(*tracker)) {
    Send(*tracker, {});  // it may have cached what only the former user hears of
  }
  // What counts of a script is what it reads, not what it declares.
  if (command.Has(kReadOnly) && command.group != Group::kScripting) {
    if (!tracker->remembers_reads()) return;
    ForEachKey(command, call.args, [&](std::string_view key, int) { Remember(*tracker, key); });
  } else if (tracker->exception_for == tracker->client.commands &&
             command.name.starts_with("client|") && !tracker->client.in_transaction) {
    ++tracker->exception_for;
  }
}

void Tracking::Remember(Tracker& tracker, std::string_view key) {
  // The table only shrinks to a lowered limit in Tidy, but it never grows past it.
  if (max_keys_ > 0 && std::cmp_greater_equal(read_keys_.size(), max_keys_) &&
      !read_keys_.Has(key)) {
    Invalidate(read_keys_.AnyKey(engine_.random()));
  }
  tracker.keys += read_keys_.Add(key, tracker.cache) ? 1 : 0;
  while (read_keys_.memory() > max_memory_ && read_keys_.size() > 0) {
    Invalidate(read_keys_.AnyKey(engine_.random()));
  }
}

bool Tracking::IsOverLimit() const {
  return max_keys_ > 0 && std::cmp_greater(read_keys_.size(), max_keys_);
}

void Tracking::AfterChange(const Change& change) {
  const bool is_own = no_loop_call_ != nullptr && IsIntended(change, *no_loop_call_);
  const Tracker* writer = is_own ? no_loop_call_->client.principal().tracker : nullptr;
  Invalidate(change.key, writer);
  broadcasts_.Note(change.key, writer);
}

void Tracking::Invalidate(std::string_view key, const Tracker* writer) {
  read_keys_.Filter(key, [&](uint64_t cache) {
    const auto found = trackers_.find(cache);
    if (found == trackers_.end()) {
      --disowned_pairs_;
      return false;
    }
    Tracker& tracker = *found->second;
    // It may have cached what it wrote, so it must hear of the next change.
    if (&tracker == writer) return true;
    --tracker.keys;
    Send(tracker, {&key, 1});
    return false;
  });
}

void Tracking::InvalidateAll() {
  if (trackers_.empty() || std::exchange(caches_are_empty_, true)) return;
  for (auto& [cache, tracker] : std::exchange(trackers_, {})) {
    Send(*tracker, {});
    Disown(*tracker);
    tracker->cache = ++last_cache_;
    trackers_.emplace(last_cache_, std::move(tracker));
  }
}

void Tracking::Disown(Tracker& tracker) { disowned_pairs_ += std::exchange(tracker.keys, 0); }

void Tracking::Broadcast() {
  broadcasts_.Drain([this](Tracker& tracker, Names keys) {
    if (!CanListen(tracker.client)) return;
    const User* user = tracker.client.user;
    if (MayReadAnyKey(user)) return Send(tracker, keys);
    std::vector<std::string_view> allowed;
    std::ranges::copy_if(keys, std::back_inserter(allowed),
                         [user](std::string_view key) { return MayRead(*user, key); });
    if (!allowed.empty()) Send(tracker, allowed);
  });
}

// A user may have cached keys that it will hear no more of.
void Tracking::AfterRulesChange(const Call& call) {
  for (const auto& [cache, tracker] : trackers_) {
    if (!HearsOfOnlySomeKeys(*tracker)) continue;
    if (call.command.name == "acl|load" || call.args[2] == tracker->client.user->name) {
      Send(*tracker, {});
    }
  }
}

void Tracking::Send(Tracker& tracker, Names keys) {
  Clients& clients = engine_.clients();
  if (!CanListen(tracker.client)) return;
  Client* target = tracker.redirect == 0 ? &tracker.client : clients.Find(tracker.redirect);
  if (target == nullptr || !CanListen(*target)) {
    tracker.redirect_broken = true;
    if (tracker.client.protocol != Protocol::kResp3) return;
    Reply push = clients.PushTo(tracker.client);
    push.Push(2);
    push.Bulk("tracking-redir-broken");
    push.Integer(static_cast<int64_t>(tracker.redirect));
    return;
  }
  // RESP2 can carry it only as a message to a subscriber.
  const bool resp3 = target->protocol == Protocol::kResp3;
  if (!resp3 && (tracker.redirect == 0 || !target->subscribed)) return;
  Reply push = clients.PushTo(*target);
  push.Encoded(resp3 ? ">2\r\n$10\r\ninvalidate\r\n"
                     : "*3\r\n$7\r\nmessage\r\n$20\r\n__redis__:invalidate\r\n");
  keys.empty() ? push.Null() : push.BulkArray(keys);
}

Wake Tracking::Tidy(const TimeSlice& slice) {
  constexpr int kStepsPerClockReading = 16;
  // A sweep waits until it can free this share, so that its cost follows what it frees.
  constexpr size_t kWorthASweep = 4;
  const auto is_live = [this](uint64_t cache) {
    const bool live = trackers_.contains(cache);
    disowned_pairs_ -= live ? 0 : 1;
    return live;
  };
  for (int step = 1; step % kStepsPerClockReading != 0 || !slice.IsOver(); ++step) {
    if (sweep_cursor_ || disowned_pairs_ * kWorthASweep > read_keys_.pairs()) {
      sweep_cursor_ = read_keys_.FilterSome(sweep_cursor_.value_or(0), is_live);
      if (sweep_cursor_ == 0) sweep_cursor_.reset();
    } else if (IsOverLimit()) {
      Invalidate(read_keys_.AnyKey(engine_.random()));
    } else {
      return {};
    }
  }
  return Wake::Now();
}

}  // namespace keybell
