#include "feeds/feed.h"

#include <algorithm>
#include <utility>

#include "base/check.h"
#include "base/hash.h"
#include "engine/engine.h"
#include "engine/memory/memory_limit.h"
#include "feeds/notes.h"
#include "feeds/unsynced.h"

namespace keybell {
namespace {

// The words of a record's XADD.
enum Word : uint8_t { kCommand, kKey, kId, kFirstField, kSeq, kEvent = kSeq + 2 };

// An ID's second part is a term times this, plus a count. It stays below 2^53.
constexpr uint64_t kIdsPerTerm = 1'000'000'000;
constexpr uint64_t kTerms = 9'000'000;

}  // namespace

std::optional<uint64_t> SeqOf(const StreamRecord& record) {
  std::optional<uint64_t> seq;
  size_t index = 0;
  record.ForEachField([&](std::string_view name, std::string_view value) {
    if (index == 0 && name == "seq") seq = ParseUnsigned(value);
    if (index++ == 1 && name != "event") seq.reset();
  });
  return index >= 2 ? seq : std::nullopt;
}

Feed::Feed(FeedCommons& commons, int db, std::string_view name)
    : commons_(commons), db_(db), name_(name), hash_(HashBytes(name)) {}

inline const Entry& Feed::entry() const {
  const Entry* entry = commons_.engine.keyspace().db(db_).store().table().Find(name_, hash_);
  KB_CHECK(entry != nullptr && entry->type() == Type::kStream);
  return *entry;
}

Stream Feed::stream() const { return Stream(entry().value()); }

bool Feed::dormant() const {
  Keyspace& keyspace = commons_.engine.keyspace();
  return keyspace.by_slot() && keyspace.db(db_).store().table().IsDormant(entry());
}

// Not by a write handle: this happens in the midst of other keys' changes, and is no edit of the
// running command's.
Stream Feed::Edit() {
  Keyspace& keyspace = commons_.engine.keyspace();
  Database& db = keyspace.db(db_);
  const Entry* entry = db.store().table().Find(name_, hash_);
  keyspace.observers().BeforeChange(db, *entry);
  return Stream(entry->value());
}

void Feed::Announce(Event event) const {
  commons_.engine.keyspace().observers().Relay({event, Type::kStream, db_, name_});
}

void Feed::Define(FeedDefinition definition) {
  definition_ = std::move(definition);
  excludes_.clear();
  for (const std::string& text : definition_.excludes) excludes_.push_back(*Glob::Compile(text));
  retention_.Forget();
}

void Feed::SetPartition(Partition partition) {
  partition_ = std::move(partition);
  if (sealed()) SetRejecting(false);
}

bool Feed::Excludes(std::string_view key) const {
  return std::ranges::any_of(excludes_, [key](const Glob& glob) { return glob.Matches(key); });
}

void Feed::StartTerm(Random& random) { new_term_ = 1 + random.Below(kTerms - 1); }

inline StreamId Feed::NextId(const StreamRecords& records) {
  const int64_t floor = partition_ ? partition_->floor : 0;
  const auto now = static_cast<uint64_t>(std::max(commons_.engine.keyspace().now(), floor));
  const StreamId last = records.last_id();
  if (const auto term = std::exchange(new_term_, std::nullopt)) [[unlikely]] {
    return {std::max(now, last.time + 1), *term * kIdsPerTerm};
  }
  return now > last.time ? StreamId{now, last.sequence - last.sequence % kIdsPerTerm}
                         : *last.Next();
}

RecordFields Feed::BeginRecord(std::string_view event) {
  std::vector<std::string_view>& words = commons_.words;
  words.resize(kEvent + 1);
  words[kCommand] = "XADD";
  words[kKey] = name_;
  words[kFirstField] = "seq";
  words[kEvent - 1] = "event";
  words[kEvent] = event;
  return RecordFields(words);
}

void Feed::AppendRecord() {
  Stream edited = Edit();
  StreamRecords& records = edited.records();
  const StreamId id = NextId(records);
  const StreamIdText id_text(id);
  const NumberText seq(static_cast<int64_t>(records.added() + 1));
  std::vector<std::string_view>& words = commons_.words;
  words[kId] = id_text.view();
  words[kSeq] = seq;
  records.Append(id, Args(words).subspan(kFirstField));
  commons_.engine.journal().Append(db_, words);
  commons_.unsynced.Add(hash_);
  ++commons_.records_made;
  constexpr size_t kMostWordsKept = 4096;
  if (words.size() > kMostWordsKept) words = std::vector<std::string_view>();
  Announce(Event::kXadd);
  // At once, since eviction into a feed that only grew would free nothing.
  if (records.bytes() > bound()) KeepWithinBound();
}

size_t Feed::bound() const { return definition_.Bound(commons_.engine.memory_limit().limit()); }

// The newest record is never trimmed for its size, so that readers can see it.
bool Feed::IsOverBound() const {
  const Stream now = stream();
  const StreamRecords& records = now.records();
  if (records.bytes() <= bound() || sealed()) return false;
  const auto newest = records.Last();
  return now.IsNeeded(newest.id()) || records.bytes() - newest.bytes() > bound();
}

bool Feed::full() const {
  return definition_.on_full == FeedDefinition::OnFull::kReject && IsOverBound();
}

void Feed::SetRejecting(bool rejecting) {
  commons_.rejecting += int{rejecting} - int{std::exchange(rejecting_, rejecting)};
}

bool Feed::Trim() {
  if (dormant()) return false;
  const int64_t old_before = commons_.engine.keyspace().now() - definition_.retain_seconds * 1000;
  const Retention::Rule rule{bound(), static_cast<uint64_t>(std::max<int64_t>(old_before, 0))};
  const Retention::Picks unneeded = retention_.PickUnneeded(stream(), rule);
  Remove(unneeded.ids, false);
  if (unneeded.more) return true;
  SetRejecting(full());
  if (rejecting_ || !IsOverBound()) return false;
  const Retention::Picks oldest = Retention::PickOldest(stream().records(), rule.bound);
  Remove(oldest.ids, true);
  return oldest.more;
}

void Feed::KeepWithinBound() {
  constexpr size_t kMostExcess = 256 * kKiB;
  const size_t bytes = stream().records().bytes();
  size_t goal = bound();
  if (bytes > kMostExcess && bytes - kMostExcess > goal) {
    goal = std::max(goal, bytes - std::min(bytes, kMostExcess + stream().records().Last().bytes()));
  }
  while (stream().records().bytes() > goal) {
    if (!Trim()) return;
  }
  SetRejecting(false);
}

// Records are taken from the middle only where an older one is still pending.
void Feed::Remove(const std::vector<StreamId>& ids, bool needed) {
  if (ids.empty()) return;
  Journal& journal = commons_.engine.journal();
  Stream edited = Edit();
  StreamRecords& records = edited.records();
  size_t in_front = 0;
  for (auto at = records.First(); in_front < ids.size() && at.id() == ids[in_front]; at.Next()) {
    ++in_front;
  }
  if (in_front > 0) {
    records.Trim({.max_length = records.size() - in_front});
    const NumberText length(static_cast<int64_t>(records.size()));
    const std::string_view trim[] = {"XTRIM", name_, "MAXLEN", length};
    journal.Append(db_, trim);
  }
  if (const auto behind = std::span(ids).subspan(in_front); !behind.empty()) {
    for (const StreamId id : behind) records.Delete(id);
    const std::vector<StreamIdText> texts(behind.begin(), behind.end());
    std::vector<std::string_view> deletion = {"XDEL", name_};
    for (const StreamIdText& text : texts) deletion.push_back(text.view());
    journal.Append(db_, deletion);
  }
  losses_.last_trimmed = std::max(losses_.last_trimmed, ids.back());
  losses_.dropped += needed ? ids.size() : 0;
  if (journal.on()) journal.Note(db_, TrimNote(*this));
  Announce(Event::kXtrim);
}

std::optional<StreamId> Feed::GapAfter(StreamId place) const {
  const StreamId trimmed = losses_.last_trimmed;
  if (place < trimmed) return trimmed;
  const Stream now = stream();
  if (place == trimmed || place == now.records().last_id()) return std::nullopt;
  const auto nearest = now.records().Descending(trimmed, place, 1);
  if (nearest.size == 0) return trimmed;
  return nearest.start.id() == place ? std::nullopt : std::optional(nearest.start.id());
}

uint64_t Feed::first_seq() const {
  const auto first = stream().records().First();
  return first ? SeqOf(first.record()).value_or(0) : 0;
}

// Above the last trimmed record there is no hole, so the numbers tell.
uint64_t Feed::CountAfter(StreamId id) const {
  const Stream now = stream();
  const StreamRecords& records = now.records();
  const StreamId trimmed = losses_.last_trimmed;
  const auto next = records.After(std::max(id, trimmed), 1);
  const uint64_t unbroken =
      next.size == 0 ? 0 : records.added() + 1 - SeqOf(next.start.record()).value_or(0);
  return unbroken + (id < trimmed ? records.Ascending(*id.Next(), trimmed, SIZE_MAX).size : 0);
}

std::vector<Feed::GroupFigures> Feed::Groups() const {
  const Stream now = stream();
  std::vector<GroupFigures> groups;
  for (const auto& [name, group] : now.groups()) {
    std::optional<StreamId> oldest;
    if (const auto unread = now.records().After(group.last_id, 1); unread.size > 0) {
      oldest = unread.start.id();
    }
    if (const auto pending = group.pending().First()) {
      oldest = std::min(pending->id, oldest.value_or(StreamId::Max()));
    }
    groups.push_back({name, CountAfter(group.last_id), group.pending().size(), oldest});
  }
  return groups;
}

}  // namespace keybell
