#include "feeds/recorder.h"

#include <algorithm>

#include "base/hash.h"
#include "engine/engine.h"
#include "feeds/unsynced.h"

namespace keybell {

Recorder::Recorder(FeedCommons& commons, FeedCatalog& catalog)
    : commons_(commons), keyspace_(commons.engine.keyspace()), catalog_(catalog) {
  Listen();
}

void Recorder::Listen() {
  Interest interest{.witnesses = !catalog_.all().empty()};
  for (const auto& [name, feed] : catalog_.all()) {
    if (feed->definition().Records(Event::kKeymiss)) interest.events.Add(Event::kKeymiss);
  }
  keyspace_.observers().Listen(*this, interest);
}

bool Recorder::makes_records() const {
  return keyspace_.overdue() != Overdue::kKeep && !keyspace_.IsPausedFor(Keyspace::Pause::kReplica);
}

Witness* Recorder::WitnessFor(int db, std::string_view key, uint64_t hash) {
  if (!makes_records() || catalog_.Find(db, key, hash) != nullptr) return nullptr;
  const auto idle = std::ranges::find(witnesses_, false, &KeyWitness::busy);
  KeyWitness& witness =
      idle != witnesses_.end() ? *idle : witnesses_.emplace_back(commons_.unsynced);
  catalog_.FindCovering(db, key, witness.feeds());
  if (witness.feeds().empty()) return nullptr;
  witness.Begin(hash);
  return &witness;
}

// A miss is the one event without a write handle. Reads go on while nothing may be written.
void Recorder::AfterChange(const Change& change) {
  if (ignores_misses_ || keyspace_.overdue() != Overdue::kExpire) return;
  Witness* witness = WitnessFor(change.db, change.key, HashBytes(change.key));
  if (witness == nullptr) return;
  witness->Saw(change, nullptr);
  witness->Leave();
}

void Recorder::RecordMessage(std::string_view channel, std::string_view message,
                             Client& publisher) {
  if (!makes_records()) return;
  catalog_.FindRecording(channel, found_);
  for (Feed* feed : found_) {
    if (feed->dormant()) continue;
    const RecordFields fields = feed->BeginRecord("message");
    fields.Add("channel", channel);
    fields.Add("message", message);
    feed->AppendRecord();
  }
  if (found_.empty()) return;
  // For save points. The records are all that the log needs.
  keyspace_.CountEdit();
  commons_.engine.journal().Settle();
  commons_.engine.holds().AwaitSync(publisher);
  publisher.script_has_written = publisher.caller != nullptr;
}

bool Recorder::MayEvict(const Database& db, const Entry& entry) {
  if (catalog_.all().empty()) return true;
  if (entry.type() == Type::kStream && catalog_.Find(db.index(), entry.key())) return false;
  catalog_.FindCovering(db.index(), entry.key(), found_);
  return std::ranges::all_of(found_, [&entry](const Feed* feed) {
    const FeedDefinition& definition = feed->definition();
    if (definition.Records(Event::kEvicted)) return !feed->rejecting();
    return (entry.deadline() == kNever || !definition.Records(Event::kExpired)) &&
           (entry.element_deadline() == kNever || !definition.Records(Event::kHexpired));
  });
}

void Recorder::ExpireOverdue(int db) {
  if (!makes_records()) return;
  Database& database = keyspace_.db(db);
  while (database.store().deadlines().earliest() < keyspace_.now()) database.ExpireEarliest();
}

void Recorder::BeforeFlush(const Database& db) {
  const FeedCatalog::Found feeds = catalog_.In(db.index());
  if (feeds.empty()) return;
  if (makes_records()) {
    ExpireOverdue(db.index());
    for (Feed* feed : feeds) {
      if (feed->sealed() || feed->dormant()) continue;
      feed->BeginRecord("flushdb");
      feed->AppendRecord();
    }
    commons_.unsynced.AddAll();
  }
  for (Feed* feed : feeds) spared_.push_back(keyspace_.db(db.index()).Open(feed->name()).Take());
}

void Recorder::AfterFlush(const Database& db) {
  if (spared_.empty()) return;
  auto stream = spared_.begin();
  for (const Feed* feed : catalog_.In(db.index())) {
    keyspace_.db(db.index()).Open(feed->name()).Put(std::move(*stream++));
  }
  spared_.clear();
  if (on_spared_) on_spared_();
}

}  // namespace keybell
