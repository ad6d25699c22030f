#include "cluster/bus/mirrors.h"

#include <algorithm>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "engine/engine.h"
#include "net/server.h"

namespace keybell::cluster {
namespace {

// So that subscribers which come and go do not make links come and go.
constexpr int64_t kIdleLinksKeptMicros = 60 * kMicrosPerSecond;

}  // namespace

Mirrors::Mirrors(const Commons& commons, BusFigures& figures)
    : commons_(commons), figures_(figures), confirmations_(commons.engine.clients()) {}

void Mirrors::Add(Client& client, TopicKind kind, Topic& topic) {
  if (topic.serial == 0) {
    topic.serial = ++last_serial_;
    interests_.emplace_hint(interests_.end(), topic.serial, Interest{kind, topic.name});
  }
  confirmations_.Hold(client, topic.serial);
}

void Mirrors::Remove(const Topic& topic) {
  const auto found = interests_.find(topic.serial);
  if (found == interests_.end()) return;
  for (Mirror& mirror : mirrors_) mirror.Withdraw(found->first, found->second);
  interests_.erase(found);
  // A connection is closed after the turn's jobs.
  commons_.server.Wake();
}

void Mirrors::FollowTopology() {
  const Topology& topology = commons_.view.topology();
  // A link that works is kept, also through a lapse of its node's lease.
  mirrors_.remove_if([&](const Mirror& mirror) {
    const Member* member = topology.FindMember(mirror.node().id);
    if (member == nullptr) return !mirror.established();
    if (!member->HasAddressOf(mirror.node())) return true;
    return member->lease != mirror.node().lease && !mirror.established();
  });
  std::unordered_set<std::string_view> linked;
  for (const Mirror& mirror : mirrors_) linked.insert(mirror.node().id);
  for (const auto& [id, member] : topology.members) {
    if (member.shard == commons_.view.self().shard || linked.contains(id)) continue;
    mirrors_.emplace_back(commons_, member, interests_, figures_);
  }
}

Wake Mirrors::Run(const TimeSlice& slice) {
  const int64_t now = slice.start();
  if (!interests_.empty()) kept_until_ = now + kIdleLinksKeptMicros;
  if (now >= kept_until_) {
    mirrors_.clear();
    outdated_ = true;
  } else if (std::exchange(outdated_, false)) {
    FollowTopology();
  }

  // Subscribers come back to a restarted node sooner than it learns who the others are.
  if (!interests_.empty() && commons_.view.topology().cluster_id.empty()) {
    awaits_joining_until_ = std::min(awaits_joining_until_, now + Mirror::kPatienceMicros);
    if (now < awaits_joining_until_) return {.steady = awaits_joining_until_};
  }

  Wake wake;
  uint64_t settled = UINT64_MAX;
  for (Mirror& mirror : mirrors_) {
    const bool was_established = mirror.established();
    wake = Earlier(wake, mirror.Run(slice));
    outdated_ |= was_established && !mirror.established();
    settled = std::min(settled, mirror.Settled(now));
  }
  confirmations_.ReleaseUpTo(settled);
  return wake;
}

size_t Mirrors::CountLinks(bool established) const {
  return std::ranges::count(mirrors_, established, &Mirror::established);
}

}  // namespace keybell::cluster
