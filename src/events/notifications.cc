#include "events/notifications.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "engine/engine.h"

namespace keybell {
namespace {

// Each with its length, so that any bytes can be told apart: "4:name,3:age".
std::string_view WriteList(Scratch& scratch, std::span<const std::string_view> items) {
  size_t room = 0;
  for (const std::string_view item : items) room += kMaxNumberSize + item.size() + 2;
  char* const start = scratch.Reserve(room);
  char* end = start;
  for (const std::string_view item : items) {
    if (end != start) *end++ = ',';
    end = WriteInteger(end, std::ssize(item));
    *end++ = ':';
    end = CopyTo(end, item);
  }
  return {start, end};
}

// The flags, with what it takes for the first family within reach to deliver.
NotificationFlags Enabling(NotificationFlags flags, std::span<const Announcement> reach) {
  const bool only_remarks =
      std::ranges::all_of(reach, [](Announcement each) { return kRemarks.Has(each.event); });
  flags.Add(kFamilies[reach.front().family].letter);
  for (const Announcement each : reach) {
    if (only_remarks || !kRemarks.Has(each.event)) flags.Add(InfoOf(each.event).letter);
  }
  // A name that reaches the keyspace family reaches every class.
  if (reach.front().family == kKeyspace) flags.Add('A');
  return flags;
}

}  // namespace

Notifications::Notifications(Engine& engine, PubSub& pubsub)
    : observers_(engine.keyspace().observers()), pubsub_(pubsub) {
  const auto set = [this](std::string_view letters) -> Status {
    KB_TRY(const NotificationFlags flags, NotificationFlags::Parse(letters));
    if (flags != flags_) warned_ = false;
    flags_ = flags;
    Listen();
    return Ok();
  };
  engine.settings().Add({"notify-keyspace-events",
                         {[this] { return flags_.ToString(); }, set},
                         "Which events are published, and on which channels; KEA for most."});
  pubsub.Watch([this](TopicKind kind, std::string_view name, int change) {
    CountSubscription(kind, name, change);
  });
}

void Notifications::AfterChange(const Change& change) {
  if (change.type == Type::kStream && exempt_ && exempt_(change.db, change.key)) return;
  const FamilySet families = published_in_[static_cast<size_t>(change.event)];
  const Prefixes& prefixes = PrefixesOf(change.db);
  const std::string_view event = InfoOf(change.event).name;
  if (families[kKeyspace]) pubsub_.Publish(channel_.Join(prefixes[kKeyspace], change.key), event);
  if (families[kKeyevent]) pubsub_.Publish(channel_.Join(prefixes[kKeyevent], event), change.key);
  if (!change.elements.empty() && (families >> kSubkeyspace).any()) {
    AnnounceFields(change, families);
  }
  channel_.Trim();
}

void Notifications::AnnounceFields(const Change& change, FamilySet families) {
  const Prefixes& prefixes = PrefixesOf(change.db);
  const std::string_view event = InfoOf(change.event).name;
  const std::string_view key = change.key;
  const std::string_view fields = WriteList(fields_, change.elements);
  if (families[kSubkeyspace]) {
    pubsub_.Publish(channel_.Join(prefixes[kSubkeyspace], key), payload_.Join(event, "|", fields));
  }
  if (families[kSubkeyevent]) {
    pubsub_.Publish(channel_.Join(prefixes[kSubkeyevent], event),
                    payload_.Join(std::to_string(key.size()), ":", key, "|", fields));
  }
  // The first line break in such a channel must be the one that ends the key.
  if (families[kSubkeyspaceItem] && key.find('\n') == std::string_view::npos) {
    for (const std::string_view field : change.elements) {
      pubsub_.Publish(channel_.Join(prefixes[kSubkeyspaceItem], key, "\n", field), event);
    }
  }
  if (families[kSubkeyspaceEvent]) {
    pubsub_.Publish(channel_.Join(prefixes[kSubkeyspaceEvent], event, "|", key), fields);
  }
  payload_.Trim();
  fields_.Trim();
}

const Notifications::Prefixes& Notifications::PrefixesOf(int db) {
  while (std::ssize(prefixes_) <= db) [[unlikely]] {
    const size_t index = prefixes_.size();
    Prefixes& prefixes = prefixes_.emplace_back();
    for (size_t f = 0; f < kFamilies.size(); ++f) {
      prefixes[f] = fmt::format("{}{}__:", kFamilies[f].prefix, index);
    }
  }
  return prefixes_[db];
}

void Notifications::CountSubscription(TopicKind kind, std::string_view name, int change) {
  if (kind == TopicKind::kShardChannel) return;
  const std::vector<Announcement> reach =
      kind == TopicKind::kPattern ? ReachOfPattern(name) : ReachOfChannel(name);
  bool first_or_last = false;
  for (const auto [family, event] : reach) {
    int64_t& audience = audience_[static_cast<size_t>(event)][family];
    first_or_last |= audience == 0 || audience + change == 0;
    audience += change;
  }
  if (first_or_last) Listen();
  if (change > 0) WarnIfSilent(name, reach);
}

void Notifications::WarnIfSilent(std::string_view name, std::span<const Announcement> reach) {
  // A pattern such as "*" can be meant for other channels.
  const bool meant_for_keys = name.starts_with("__key") || name.starts_with("__subkey");
  if (warned_ || !meant_for_keys || reach.empty()) return;
  if (std::ranges::any_of(reach, [this](Announcement each) { return IsSwitchedOn(each); })) return;
  warned_ = true;
  constexpr size_t kLongestNameShown = 200;
  Log(LogLevel::kWarning,
      "A client subscribed to {}, where no event will arrive while notify-keyspace-events is '{}'. "
      "To receive them: CONFIG SET notify-keyspace-events '{}'",
      Quote(name.substr(0, kLongestNameShown)), flags_.ToString(),
      Enabling(flags_, reach).ToString());
}

bool Notifications::IsSwitchedOn(Announcement announcement) const {
  return flags_.Has(kFamilies[announcement.family].letter) &&
         flags_.Has(InfoOf(announcement.event).letter);
}

void Notifications::Listen() {
  Interest interest;
  for (size_t e = 0; e < kEventCount; ++e) {
    const auto event = static_cast<Event>(e);
    for (size_t f = 0; f < kFamilies.size(); ++f) {
      const bool published = audience_[e][f] > 0 && IsSwitchedOn({static_cast<Family>(f), event});
      published_in_[e][f] = published;
      if (!published) continue;
      interest.events.Add(event);
      interest.elements |= kFamilies[f].names_fields;
    }
  }
  observers_.Listen(*this, interest);
}

}  // namespace keybell
