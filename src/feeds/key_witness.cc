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

// To a feed, a deadline that was past when it was set has passed like any other.
Event AsRecorded(const Change& change) {
  if (change.deadline == kNever) return change.event;
  if (change.event == kDel) return kExpired;
  return change.event == kHdel ? kHexpired : change.event;
}

}  // namespace

void KeyWitness::Begin(uint64_t hash) {
  hash_ = hash;
  busy_ = true;
  wants_old_ = wants_new_ = gains_whole_ = false;
  size_t limit = 0;
  for (const Feed* feed : feeds_) {
    const FeedDefinition& definition = feed->definition();
    if (definition.values == FeedDefinition::Values::kNone) continue;
    wants_old_ |= definition.wants_old();
    wants_new_ |= definition.wants_new();
    limit = std::max(limit, definition.max_value);
  }
  values_.set_limit(limit);
  element_log = wants_old_ || wants_new_ ? &values_ : nullptr;
}

void KeyWitness::Losing(Type type, const Value& value) {
  if (wants_old_) values_.SetOld(type, value);
}

void KeyWitness::Saw(const Change& change, const Value* value) {
  if (change.event == kCountCached) return;
  if (!kRemarks.Has(change.event)) unsynced_.Add(hash_);
  const Event event = AsRecorded(change);
  const bool has_values = element_log != nullptr && !kWithoutValues.Has(event);
  bool finished = false;
  for (Feed* feed : feeds_) {
    if (!feed->definition().Records(event)) continue;
    std::vector<std::string_view>& fields = feed->BeginRecord(InfoOf(event).name);
    fields.insert(fields.end(),
                  {"key", change.key, "type", event == kKeymiss ? "none" : NameOf(change.type)});
    const NumberText deadline(kWithDeadline.Has(event) ? change.deadline : 0);
    if (kWithDeadline.Has(event)) fields.insert(fields.end(), {"deadline", deadline});
    if (kWithOther.Has(event)) fields.insert(fields.end(), {"other", change.other});
    if (has_values && !std::exchange(finished, true)) {
      if (gains_whole_ && wants_new_ && value != nullptr) values_.SetNew(change.type, *value);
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
  if (element_log != nullptr) values_.Clear();
  busy_ = false;
}

}  // namespace keybell
