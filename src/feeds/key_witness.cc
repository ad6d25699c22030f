#include "feeds/key_witness.h"

#include <algorithm>

#include "base/numbers.h"
#include "feeds/unsynced.h"

namespace keybell {
namespace {

using enum Event;

constexpr EventSet kWithDeadline = {kExpire, kExpired, kHexpire, kHexpired};
constexpr EventSet kWithOther = {kRenameFrom, kRenameTo, kMoveFrom, kMoveTo, kCopyTo};
// These can come between an edit and the event that it belongs to.
constexpr EventSet kWithoutValues = kRemarks | EventSet{kExpire, kPersist, kHexpire, kHpersist};
// These change a value and leave the key.
constexpr EventSet kEdits =
    kAnnouncedChanges - kWithoutValues - EventSet{kDel, kExpired, kEvicted, kRenameFrom, kMoveFrom};

// To a feed, a deadline that was past when it was set has passed like any other.
Event AsRecorded(const Change& change) {
  if (change.deadline == kNever) return change.event;
  if (change.event == kDel) return kExpired;
  return change.event == kHdel ? kHexpired : change.event;
}

}  // namespace

bool KeyWitness::Wants(bool (FeedDefinition::*side)() const, EventSet events) const {
  return std::ranges::any_of(feeds_, [&](const Feed* feed) {
    return (feed->definition().*side)() && feed->definition().RecordsAny(events);
  });
}

void KeyWitness::Begin(uint64_t hash) {
  hash_ = hash;
  busy_ = true;
  wants_values_ = gains_whole_ = false;
  element_log = nullptr;
  size_t limit = 0;
  for (const Feed* feed : feeds_) {
    const FeedDefinition& definition = feed->definition();
    if (definition.values == FeedDefinition::Values::kNone) continue;
    wants_values_ = true;
    limit = std::max(limit, definition.max_value);
    if (definition.RecordsAny(kEdits)) element_log = &values_;
  }
  values_.set_limit(limit);
}

void KeyWitness::Replacing(Type type, const Value* value) {
  gains_whole_ = true;
  if (value != nullptr) Losing(type, *value, kEdits);
}

void KeyWitness::Losing(Type type, const Value& value, EventSet causes) {
  if (Wants(&FeedDefinition::wants_old, causes)) values_.SetOld(type, value);
}

void KeyWitness::Saw(const Change& change, const Value* value) {
  if (change.event == kCountCached) return;
  if (!kRemarks.Has(change.event)) unsynced_.Add(hash_);
  const Event event = AsRecorded(change);
  const bool has_values = wants_values_ && !kWithoutValues.Has(event);
  bool finished = false;
  for (Feed* feed : feeds_) {
    if (!feed->definition().Records(event)) continue;
    const RecordFields fields = feed->BeginRecord(InfoOf(event).name);
    fields.Add("key", change.key);
    fields.Add("type", event == kKeymiss ? "none" : NameOf(change.type));
    const NumberText deadline(kWithDeadline.Has(event) ? change.deadline : 0);
    if (kWithDeadline.Has(event)) fields.Add("deadline", deadline);
    if (kWithOther.Has(event)) fields.Add("other", change.other);
    if (has_values && !std::exchange(finished, true)) {
      if (gains_whole_ && value != nullptr && Wants(&FeedDefinition::wants_new, {event})) {
        values_.SetNew(change.type, *value);
      }
      values_.Finish(change.type);
    }
    if (has_values) values_.AppendTo(fields, feed->definition());
    feed->AppendRecord();
  }
  if (!has_values) return;
  values_.Clear();
  gains_whole_ = false;
}

void KeyWitness::Leave() {
  if (wants_values_) values_.Clear();
  busy_ = false;
}

}  // namespace keybell
