#include "cluster/feeds/partitions.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/text.h"
#include "cluster/feeds/partition_names.h"
#include "cluster/fields.h"
#include "cluster/routing/router.h"
#include "commands/streams/stream_arguments.h"
#include "engine/engine.h"
#include "feeds/feeds.h"

namespace keybell::cluster {
namespace {

// Empty for a feed that has kept the name it had on a single server.
std::string HomeOf(const Feed& feed) {
  if (!feed.partition() || feed.partition()->feed == feed.name()) return "";
  return std::string(SplitPartitionName(feed.name()).value_or(PartitionNameParts()).home);
}

// The lowest time for IDs that must come after all that this partition has given or had to pass.
int64_t FloorAfter(const Feed& feed) {
  const auto last = static_cast<int64_t>(feed.stream().records().last_id().time);
  return std::max(last + 1, feed.partition()->floor);
}

Status CheckIsPartOf(const Feed& feed, const FeedRecord& record) {
  if (feed.partition() && feed.partition()->feed == record.name) return Ok();
  return Error("key {} is another feed", Quote(feed.name()));
}

std::string AsProblem(const Status& error) {
  constexpr size_t kLongest = 300;
  std::string_view text = error.message();
  if (text.starts_with("ERR ")) text.remove_prefix(4);
  return std::string(text.substr(0, kLongest));
}

}  // namespace

Feed* Partitions::Find(std::string_view key) const { return commons_.feeds.catalog().Find(0, key); }
bool Partitions::Owns(std::string_view key) const {
  return commons_.view.holding().slots[SlotOf(key)];
}
bool Partitions::IsHeld(std::string_view key) const {
  return Owns(key) && router_.held()[SlotOf(key)];
}
int64_t Partitions::now() const { return commons_.engine.keyspace().now(); }

bool Partitions::CanRecord() const {
  const std::string& home = commons_.view.holding().home;
  return commons_.view.in_office() && !home.empty() && !IsHeld(home) && !has_problems_;
}

bool Partitions::CanRecord(std::string_view name) const {
  const std::string& home = commons_.view.holding().home;
  const Feed* feed = home.empty() ? nullptr : Find(PartitionName(name, home));
  return commons_.view.in_office() && feed != nullptr && !feed->sealed() && !feed->dormant();
}

Partitions::Outcome Partitions::Reconcile() {
  commons_.engine.keyspace().ReadClock();
  Outcome outcome = Reconcile(commons_.view.holding().home);
  commons_.engine.journal().EndUnit();
  has_problems_ = !outcome.report.problems.empty();
  return outcome;
}

Partitions::Outcome Partitions::Reconcile(std::string_view home) {
  Outcome outcome{.report = {.revision = directory_.revision()}};
  for (const std::string& sealed : commons_.view.holding().sealed_homes) {
    outcome.report.sealed[sealed];
  }
  for (Feed* feed : commons_.feeds.catalog().In(0)) Review(*feed, home, outcome);
  for (const auto& [name, stored] : directory_.feeds()) {
    if (!stored.value) {
      outcome.report.problems[name] = "its primary cannot read the definition";
      continue;
    }
    const Status followed = Follow(*stored.value, home, outcome);
    if (!followed.ok()) outcome.report.problems[stored.value->id] = AsProblem(followed);
  }
  for (const Feed* feed : commons_.feeds.catalog().In(0)) {
    if (!feed->partition() || !Owns(feed->name())) continue;
    const Partition& partition = *feed->partition();
    if (feed->sealed()) outcome.report.sealed[HomeOf(*feed)].insert(partition.id);
    const FeedRecord* record = directory_.Find(partition.feed);
    const bool is_ahead = record != nullptr ? record->version < partition.version
                                            : !directory_.feeds().contains(partition.feed);
    if (!is_ahead || feed->sealed() || directory_.dropped().contains(partition.id)) continue;
    outcome.settled = false;
    if (!outcome.unlisted) outcome.unlisted = FeedRecord::Of(*feed);
  }
  return outcome;
}

// Drops it, seals it or updates it if it is sealed, as need be.
void Partitions::Review(Feed& feed, std::string_view home, Outcome& outcome) {
  const std::optional<Partition>& partition = feed.partition();
  const bool is_dropped = partition && directory_.dropped().contains(partition->id);
  const FeedRecord* record = partition ? directory_.Find(partition->feed) : nullptr;
  const bool is_outdated = record != nullptr && record->version > partition->version;
  if (IsHeld(feed.name())) {
    outcome.settled &= !is_dropped && !is_outdated;
    return;
  }
  if (is_dropped) return commons_.feeds.editor().Drop(feed);
  if (home.empty() || (partition && HomeOf(feed) == home)) return;
  if (!feed.sealed()) {
    const Status sealed = Seal(feed, home);
    if (!sealed.ok()) outcome.report.problems[partition->id] = AsProblem(sealed);
  } else if (Owns(feed.name())) {
    if (is_outdated) Update(feed, *record);
    if (IsSpent(feed)) commons_.feeds.editor().Drop(feed);
  }
}

// For a feed that records elsewhere than under the shard's home. Its successor there comes first.
Status Partitions::Seal(Feed& feed, std::string_view home) {
  FeedEditor& editor = commons_.feeds.editor();
  if (!feed.partition()) {
    Partition partition{feed.name(), FeedRecord::NewId(commons_.engine.random()), now()};
    // What the cluster has under that name prevails.
    if (const FeedRecord* record = directory_.Find(feed.name())) {
      partition = {feed.name(), record->id, 1};
    } else if (const Feed* own = Find(PartitionName(feed.name(), home)); own && own->partition()) {
      partition = {feed.name(), own->partition()->id, 1};
    }
    editor.SetPartition(feed, std::move(partition));
  }
  if (Owns(feed.name())) {
    KB_TRY(Succeed(FeedRecord::Of(feed), FloorAfter(feed), home));
    Log(LogLevel::kWarning,
        "Feed {} now records in {}. Its earlier records stay in {}, and FEED.PARTITIONS names both",
        Quote(feed.partition()->feed), Quote(PartitionName(feed.partition()->feed, home)),
        Quote(feed.name()));
  }
  Partition sealed = *feed.partition();
  sealed.sealed_at = now();
  editor.SetPartition(feed, std::move(sealed));
  return Ok();
}

bool Partitions::IsSpent(const Feed& feed) const {
  const std::vector<Feed::GroupFigures> groups = feed.Groups();
  // Joining a cluster takes from nobody what a single server would have kept for replay.
  if (HomeOf(feed).empty()) return feed.stream().records().empty();
  if (groups.empty()) {
    return now() - feed.partition()->sealed_at >= feed.definition().retain_seconds * 1000;
  }
  return std::ranges::none_of(groups, [](auto& group) { return group.oldest_needed.has_value(); });
}

// Sees to the partition that records.
Status Partitions::Follow(const FeedRecord& record, std::string_view home, Outcome& outcome) {
  // A shard that is getting its first slots tells beforehand what would stop it.
  if (home.empty()) return commons_.feeds.stored().CheckLog("a feed");
  const std::string key = PartitionName(record.name, home);
  Feed* feed = Find(key);
  if (IsHeld(key)) {
    outcome.settled &= feed != nullptr;
    return Ok();
  }
  if (feed == nullptr) return Add(record, key).status();
  KB_TRY(CheckIsPartOf(*feed, record));
  if (record.version >= feed->partition()->version) Update(*feed, record);
  // Only after etcd has been restored can a home be a shard's own again.
  Partition recording = *feed->partition();
  recording.sealed_at = 0;
  commons_.feeds.editor().SetPartition(*feed, std::move(recording));
  return Ok();
}

// If the IDs differ, etcd has lost the partition's own feed. Its records join the present one.
void Partitions::Update(Feed& feed, const FeedRecord& record) {
  Partition partition = *feed.partition();
  if (partition.id == record.id && partition.version == record.version) return;
  std::vector<std::string_view> groups;
  for (const auto& [group, version] : record.groups) {
    if (version > partition.version || partition.id != record.id) groups.push_back(group);
  }
  partition.id = record.id;
  partition.version = record.version;
  FeedEditor& editor = commons_.feeds.editor();
  editor.Redefine(feed, record.definition);
  editor.AddGroups(feed, groups);
  editor.SetPartition(feed, std::move(partition));
}

Result<Feed*> Partitions::Add(const FeedRecord& record, std::string_view key) {
  constexpr int64_t kYearMillis = int64_t{365} * 86400 * 1000;
  KB_TRY(commons_.feeds.stored().CheckLog("a feed"));
  // Moves would carry such an ID to every shard, whose records would then never grow old.
  const Entry* planted = commons_.engine.keyspace().db(0).Peek(key);
  if (planted != nullptr && planted->type() == Type::kStream &&
      std::cmp_greater(Stream(planted->value()).records().last_id().time, now() + kYearMillis)) {
    return Error("key {} exists, and its last ID is far in the future", Quote(key));
  }
  KB_TRY(Feed* const feed, commons_.feeds.editor().Add(0, key, record.definition));
  Enlist(*feed, record, 0);
  return feed;
}

void Partitions::Enlist(Feed& feed, const FeedRecord& record, int64_t sealed_at) {
  FeedEditor& editor = commons_.feeds.editor();
  const auto groups = std::views::keys(record.groups);
  editor.AddGroups(feed, std::vector<std::string_view>(groups.begin(), groups.end()));
  editor.SetPartition(feed, {record.name, record.id, record.version, 0, sealed_at});
}

// Makes the partition under `home` go on from one that has recorded some of its keys so far. If it
// is new, it gets the groups that the other has.
Status Partitions::Succeed(const FeedRecord& record, int64_t floor, std::string_view home) {
  const std::string key = PartitionName(record.name, home);
  if (IsHeld(key)) return Error("the slot of {} is being moved", Quote(key));
  Feed* feed = Find(key);
  if (feed == nullptr) {
    KB_TRY(feed, Add(record, key));
  }
  KB_TRY(CheckIsPartOf(*feed, record));
  if (floor <= static_cast<int64_t>(feed->stream().records().last_id().time)) return Ok();
  Partition raised = *feed->partition();
  raised.floor = std::max(raised.floor, floor);
  commons_.feeds.editor().SetPartition(*feed, std::move(raised));
  return Ok();
}

std::string Partitions::Describe(const SlotSet& slots) {
  std::string description;
  for (const Feed* feed : commons_.feeds.catalog().In(0)) {
    const bool moves = slots[SlotOf(feed->name())];
    if (!feed->partition() || !Owns(feed->name()) || (feed->sealed() && !moves)) continue;
    Fields fields;
    fields.Set("feed", FeedRecord::Of(*feed).Format());
    if (!feed->sealed()) fields.Set("floor", FloorAfter(*feed));
    if (moves) {
      fields.Set("moves", 1)
          .Set("key", feed->name())
          .Set("sealed-at", feed->partition()->sealed_at)
          .Set("last-trimmed", StreamIdText(feed->losses().last_trimmed).view())
          .Set("dropped", static_cast<int64_t>(feed->losses().dropped));
    }
    description.append(fields.Format()).append("\n");
  }
  return description;
}

Status Partitions::Receive(std::string_view description, std::string_view home) {
  for (const auto line : std::views::split(description, '\n')) {
    if (line.empty()) continue;
    const Status received = ReceiveOne({line.begin(), line.end()}, home);
    if (!received.ok()) return Error("ERR {}", AsProblem(received));
  }
  const Outcome outcome = Reconcile(home);
  if (outcome.report.problems.empty()) return Ok();
  return Error("ERR {}", outcome.report.problems.begin()->second);
}

Status Partitions::ReceiveOne(std::string_view line, std::string_view home) {
  KB_TRY(const Fields fields, Fields::Parse(line));
  KB_TRY(const FeedRecord record, FeedRecord::Parse(fields.Text("feed")));
  if (fields.Number("moves") != 0) {
    const std::string key = fields.Text("key");
    if (Feed* again = Find(key)) commons_.feeds.editor().Disown(*again);
    const Entry* stream = commons_.engine.keyspace().db(0).Peek(key);
    if (stream == nullptr || stream->type() != Type::kStream || stream->deadline() != kNever) {
      return Error("partition {} has not come with its slot", Quote(key));
    }
    KB_TRY(commons_.feeds.stored().CheckLog("a feed"));
    const Feed::Losses losses{ParseStreamId(fields.Text("last-trimmed")).value_or(StreamId()),
                              static_cast<uint64_t>(fields.Number("dropped"))};
    const int64_t sealed_at = fields.Number("sealed-at");
    Enlist(commons_.feeds.editor().Resume(0, key, record.definition, losses), record,
           sealed_at != 0 ? sealed_at : now());
  }
  const int64_t floor = fields.Number("floor");
  if (floor == 0 || directory_.dropped().contains(record.id)) return Ok();
  // The floor would go with a partition that is about to be dropped.
  const Feed* own = Find(PartitionName(record.name, home));
  if (own != nullptr && own->partition() && own->partition()->id != record.id) {
    return Error("the shards do not yet agree on feed {}", Quote(record.name));
  }
  return Succeed(record, floor, home);
}

void Partitions::Release(const SlotSet& slots) {
  for (Feed* feed : commons_.feeds.catalog().In(0)) {
    if (slots[SlotOf(feed->name())]) commons_.feeds.editor().Disown(*feed);
  }
}

bool Partitions::KeepsSealed(std::string_view home) {
  return std::ranges::any_of(commons_.feeds.catalog().In(0), [home](const Feed* feed) {
    return feed->sealed() && HomeOf(*feed) == home;
  });
}

}  // namespace keybell::cluster
