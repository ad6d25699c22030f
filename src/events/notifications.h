#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "events/key_channels.h"
#include "events/notification_flags.h"
#include "events/pubsub.h"
#include "events/scratch.h"
#include "keyspace/change.h"

namespace keybell {

class Observers;

// Publishes changes to keys, as notify-keyspace-events asks. It listens only for the events that
// are switched on and that some subscription might receive.
class Notifications final : private KeyspaceObserver {
 public:
  Notifications(Engine& engine, PubSub& pubsub);

  // Keeps quiet about the streams for which `test` holds.
  void Exempt(std::function<bool(int db, std::string_view key)> test) { exempt_ = std::move(test); }

 private:
  using FamilySet = std::bitset<kFamilies.size()>;
  // Each family's channels in one database start so, as in "__keyspace@0__:".
  using Prefixes = std::array<std::string, kFamilies.size()>;

  void AfterChange(const Change& change) override;
  void AnnounceFields(const Change& change, FamilySet families);
  const Prefixes& PrefixesOf(int db);

  void CountSubscription(TopicKind kind, std::string_view name, int change);
  void WarnIfSilent(std::string_view name, std::span<const Announcement> reach);
  bool IsSwitchedOn(Announcement announcement) const;
  void Listen();

  Observers& observers_;
  PubSub& pubsub_;
  std::function<bool(int, std::string_view)> exempt_;
  NotificationFlags flags_;
  bool warned_ = false;  // since the flags last changed
  // By event: how many subscriptions might receive it in each family, and where it is published.
  std::array<std::array<int64_t, kFamilies.size()>, kEventCount> audience_ = {};
  std::array<FamilySet, kEventCount> published_in_;
  std::vector<Prefixes> prefixes_;
  Scratch channel_;
  Scratch payload_;
  Scratch fields_;
};

}  // namespace keybell
