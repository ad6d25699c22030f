#include "engine/journal.h"

#include <cassert>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "resp/command_encoding.h"

namespace keybell {
namespace {

constexpr std::string_view kMulti = "*1\r\n$5\r\nMULTI\r\n";
constexpr std::string_view kExec = "*1\r\n$4\r\nEXEC\r\n";
constexpr std::pair<Event, std::string_view> kCauseNotes[] = {
    {Event::kDel, "keybell-cause del"},
    {Event::kExpired, "keybell-cause expired"},
    {Event::kEvicted, "keybell-cause evicted"},
    {Event::kHexpired, "keybell-cause hexpired"}};

}  // namespace

void Journal::Switch(bool logged) {
  logged_ = logged;
  TakePending();
  Restart();
}

void Journal::Share(std::function<void(std::string_view)> to) {
  EndUnit();
  Deliver();
  share_ = std::move(to);
  if (!logged_) TakePending();
  Restart();
}

void Journal::Restart() {
  on_ = logged_ || share_;
  StartAfresh();
  Settle();
  const Interest removals{{Event::kExpired, Event::kEvicted, Event::kHexpired}};
  keyspace_.observers().Listen(*this, on_ ? removals : Interest{});
}

void Journal::Deliver() {
  const size_t end = in_unit() ? unit_start_ : pending_.size();
  const size_t start = std::exchange(delivered_, end);
  if (share_ && end > start) share_(pending().substr(start, end - start));
}

// It opens the unit, which may yet get its first write.
void Journal::SendAside(Args command) {
  Encode(aside_, command);
  if (in_unit()) return;
  unit_start_ = pending_.size();
  effects_in_unit_ = 1;
}

void Journal::TakePending() {
  Deliver();
  delivered_ = 0;
  taken_ += pending_.size();
  pending_.Consume(pending_.size());
}

void Journal::BeginEffect(int db) {
  // Most units have one effect, and need no MULTI.
  if (++effects_in_unit_ == 1) {
    unit_start_ = pending_.size();
  } else if (effects_in_unit_ == 2) {
    pending_.Insert(unit_start_, kMulti);
  }
  if (std::exchange(selected_db_, db) == db) return;
  const NumberText number(int64_t{db});
  const std::string_view select[] = {"SELECT", number};
  Encode(pending_, select);
}

inline void Journal::Put(int db, Args effect) {
  BeginEffect(db);
  Encode(pending_, effect);
}

void Journal::Append(int db, Args effect) {
  if (!on_) return;
  if (cause_ != Event::kDel &&
      (EqualsIgnoringCase(effect[0], "del") || EqualsIgnoringCase(effect[0], "hdel"))) {
    NoteCause(db, Event::kDel);
  }
  Put(db, effect);
}

void Journal::Repeat(int db, std::string_view encoded) {
  if (!on_) return;
  BeginEffect(db);
  pending_.Append(encoded);
}

void Journal::DropUnit() {
  assert(!share_);
  if (std::exchange(effects_in_unit_, 0) == 0) return;
  const std::string kept(pending().substr(0, unit_start_));
  pending_.Clear();
  pending_.Append(kept);
  StartAfresh();
}

// One note serves a whole slice of expiry.
void Journal::NoteCause(int db, Event cause) {
  if (!share_ || std::exchange(cause_, cause) == cause) return;
  for (const auto& [event, note] : kCauseNotes) {
    const std::string_view ping[] = {"PING", note};
    if (event == cause) Put(db, ping);
  }
}

std::optional<Event> Journal::CauseIn(std::string_view note) {
  for (const auto& [event, text] : kCauseNotes) {
    if (text == note) return event;
  }
  return std::nullopt;
}

void Journal::Note(int db, std::string_view note) {
  const std::string_view ping[] = {"PING", note};
  Append(db, ping);
}

void Journal::CloseUnit() {
  if (std::exchange(effects_in_unit_, 0) > 1) pending_.Append(kExec);
  cause_ = Event::kDel;
  if (aside_.empty()) return;
  Deliver();
  share_(aside_.view());
  aside_.Consume(aside_.size());
}

// Kept aside until the command ends, since keys that it finds overdue meanwhile must come first.
void Journal::Describe(int db, Args effect) {
  assert(described_count_ == 0 || db == described_db_);
  described_db_ = db;
  ++described_count_;
  Encode(described_, effect);
}

void Journal::Anticipate(int db, Args args) {
  Append(db, args);
  anticipated_ = true;
}

void Journal::SettleCommand(int db, Args args) {
  const bool changed = std::exchange(settled_edits_, keyspace_.edits()) != keyspace_.edits();
  if (described_count_ == 0) {
    if (!std::exchange(anticipated_, false) && changed) Append(db, args);
    return;
  }
  if (changed) {
    if (cause_ != Event::kDel) NoteCause(described_db_, Event::kDel);
    for (size_t i = 0; i < described_count_; ++i) BeginEffect(described_db_);
    pending_.Append(described_.view());
  }
  described_.Consume(described_.size());
  described_count_ = 0;
}

void Journal::AfterChange(const Change& change) {
  NoteCause(change.db, change.event);
  if (change.event != Event::kHexpired) {
    const std::string_view deletion[] = {"DEL", change.key};
    return Put(change.db, deletion);
  }
  std::vector<std::string_view> deletion = {"HDEL", change.key};
  deletion.insert(deletion.end(), change.elements.begin(), change.elements.end());
  Put(change.db, deletion);
}

}  // namespace keybell
