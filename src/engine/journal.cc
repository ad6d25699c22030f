#include "engine/journal.h"

#include <cassert>
#include <vector>

#include "resp/reply.h"

namespace keybell {
namespace {

constexpr std::string_view kMulti = "*1\r\n$5\r\nMULTI\r\n";
constexpr std::string_view kExec = "*1\r\n$4\r\nEXEC\r\n";

void Encode(InputBuffer& out, Args words) {
  size_t room = Reply::kHeaderRoom;
  for (const std::string_view word : words) room += Reply::BulkRoom(word.size());
  char* const start = out.Reserve(room);
  char* to = Reply::WriteHeader(start, '*', words.size());
  for (const std::string_view word : words) to = Reply::WriteBulk(to, word);
  out.Commit(to - start);
}

}  // namespace

void Journal::Switch(bool on) {
  on_ = on;
  TakePending();
  StartAfresh();
  settled_edits_ = keyspace_.edits();
  const Interest removals{{Event::kExpired, Event::kEvicted, Event::kHexpired}};
  keyspace_.observers().Listen(*this, on ? removals : Interest{});
}

void Journal::TakePending() {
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

void Journal::Append(int db, Args effect) {
  if (!on_) return;
  BeginEffect(db);
  Encode(pending_, effect);
}

void Journal::Note(int db, std::string_view note) {
  const std::string_view ping[] = {"PING", note};
  Append(db, ping);
}

void Journal::CloseUnit() {
  if (std::exchange(effects_in_unit_, 0) > 1) pending_.Append(kExec);
}

// Kept aside until the command ends, since keys that it finds overdue meanwhile must come first.
void Journal::Describe(int db, Args effect) {
  assert(described_count_ == 0 || db == described_db_);
  described_db_ = db;
  ++described_count_;
  Encode(described_, effect);
}

void Journal::SettleCommand(int db, Args args) {
  const bool changed = std::exchange(settled_edits_, keyspace_.edits()) != keyspace_.edits();
  if (described_count_ == 0) {
    if (changed) Append(db, args);
    return;
  }
  if (changed) {
    for (size_t i = 0; i < described_count_; ++i) BeginEffect(described_db_);
    pending_.Append(described_.view());
  }
  described_.Consume(described_.size());
  described_count_ = 0;
}

void Journal::AfterChange(const Change& change) {
  if (change.event != Event::kHexpired) {
    const std::string_view deletion[] = {"DEL", change.key};
    return Append(change.db, deletion);
  }
  std::vector<std::string_view> deletion = {"HDEL", change.key};
  deletion.insert(deletion.end(), change.elements.begin(), change.elements.end());
  Append(change.db, deletion);
}

}  // namespace keybell
