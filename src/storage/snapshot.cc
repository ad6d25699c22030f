#include "storage/snapshot.h"

#include "base/memory.h"
#include "base/version.h"
#include "engine/key_positions.h"
#include "engine/statistics/statistics.h"
#include "rdb/writer.h"

namespace keybell {
namespace {

constexpr size_t kShipment = 256 * kKiB;
// The work between two readings of the clock.
constexpr size_t kStepBytes = 16 * kKiB;
constexpr int kStepBuckets = 16;

bool IsLarge(const Value& value) {
  return value.boxed() && value.object().memory() >= EntryStore::kLargeValue;
}

}  // namespace

struct Snapshot::Large final : Freezer {
  Large(Snapshot& owner, int db_index, const Entry& entry)
      : snapshot(owner),
        db(db_index),
        key(entry.key()),
        type(entry.type()),
        deadline(entry.deadline()),
        object(&entry.value().object()) {}

  ~Large() { SetAside(-set_aside); }

  void Thaw() override { snapshot.ContinueLarge(*this, SIZE_MAX); }
  void Adopt(std::unique_ptr<Object> orphan) override {
    owned = std::move(orphan);
    // It is on its way out, so no key may be evicted for it.
    SetAside(set_aside = static_cast<int64_t>(owned->memory()));
  }

  RdbRecord record() {
    return {key, type, Value(reinterpret_cast<char*>(&object), sizeof(void*), true), deadline,
            snapshot.for_valkey_};
  }

  Snapshot& snapshot;
  int db;
  std::string key;
  Type type;
  int64_t deadline;
  Object* object;
  std::unique_ptr<Object> owned;
  int64_t set_aside = 0;
  std::optional<RdbRecordStream> stream;
  std::list<Large>::iterator place;
};

Snapshot::Snapshot(Engine& engine, const Disk& disk) : engine_(engine), disk_(disk) {}

Snapshot::~Snapshot() {
  for (Large& large : frozen_) large.object->set_freezer(nullptr);
  SetAside(-flushed_memory_);
}

void Snapshot::Start(Plan plan) {
  KB_CHECK(!running());
  file_ = std::make_shared<SnapshotFile>(disk_.files, plan.path, std::move(plan.scratch));
  for_valkey_ = plan.for_valkey;
  done_ = std::move(plan.done);
  walking_ = true;
  version_ = kRdbVersion;
  next_source_ = cursor_ = keys_saved_ = keys_total_ = 0;
  main_.db = spill_.db = -1;
  for (Database& db : engine_.keyspace().databases()) {
    if (db.size() == 0 || !plan.with_keys) continue;
    db.store().BeginPass();
    sources_.push_back({db.ShareStore(), db.index()});
    db_of_store_[&db.store()] = db.index();
    keys_total_ += db.size();
  }
  WriteHead(plan);
  engine_.keyspace().observers().Listen(*this, {.before_change = true});
  engine_.SwitchDeferrer(*this, true);
}

void Snapshot::WriteHead(const Plan& plan) {
  std::string& out = main_.bytes;
  AppendRdbHeader(out, kRdbVersion);
  AppendRdbAux(out, "redis-ver", kRedisVersion);
  AppendRdbAux(out, "redis-bits", "64");
  AppendRdbAux(out, "ctime", NumberText(engine_.clock().WallMicros() / kMicrosPerSecond));
  AppendRdbAux(out, "used-mem", NumberText(static_cast<int64_t>(UsedMemory())));
  AppendRdbAux(out, "keybell-ver", Version());
  for (const auto& [name, value] : plan.aux) AppendRdbAux(out, name, value);
  Annex::Fields fields;
  for (const Annex* annex : engine_.annexes()) {
    if (plan.with_keys) annex->SaveFields(fields);
  }
  for (const auto& [name, value] : fields) AppendRdbAux(out, name, value);
  for (const Annex* annex : engine_.annexes()) {
    annex->SaveLibraries([&out](std::string_view code) { AppendRdbLibrary(out, code); });
  }
  for (const auto& [store, db] : sources_) {
    AppendRdbSizes(InDatabase(main_, db), store->table().size(), store->deadline_count());
  }
}

void Snapshot::Abort(Status cause) {
  if (walking_ && failure_.ok()) failure_ = std::move(cause);
}

std::string& Snapshot::InDatabase(Sink& sink, int db) {
  if (std::exchange(sink.db, db) != db) AppendRdbSelect(sink.bytes, db);
  return sink.bytes;
}

Snapshot::Sink& Snapshot::SinkForWholeRecords() {
  return !frozen_.empty() && frozen_.front().stream ? spill_ : main_;
}

void Snapshot::Ship(Sink& sink, size_t at_least) {
  if (sink.bytes.size() < at_least) return;
  std::string bytes = std::exchange(sink.bytes, {});
  sink.bytes.reserve(kShipment + kShipment / 8);
  if (!failure_.ok()) return;
  const size_t size = bytes.size();
  const auto buffered = static_cast<int64_t>(bytes.capacity());
  backlog_ += size;
  SetAside(buffered);
  disk_.snapshot_worker.Post(
      [file = file_, spills = sink.spills, bytes = std::move(bytes)] {
        return spills ? file->Spill(bytes) : file->Append(bytes);
      },
      [this, size, buffered](Status written) {
        SetAside(-buffered);
        if (failure_.ok()) failure_ = std::move(written);
        if (std::exchange(backlog_, backlog_ - size) > kWriterBacklog) engine_.ResumeDeferred();
      });
}

// After a failure the pass still has to take every entry, for the sake of the next one.
void Snapshot::Save(const EntryStore& store, int db, const Entry& entry) {
  if (!store.AwaitsPass(entry)) return;
  store.Take(entry);
  if (!failure_.ok()) return;
  ++keys_saved_;
  const Value value = entry.value();
  if (value.boxed()) version_ = std::max(version_, RdbVersionFor(entry.type(), value, for_valkey_));
  if (IsLarge(value)) return Freeze(db, entry);
  Sink& sink = SinkForWholeRecords();
  AppendRdbRecord(InDatabase(sink, db),
                  {entry.key(), entry.type(), value, entry.deadline(), for_valkey_}, compress_);
  Ship(sink, kShipment);
}

void Snapshot::Freeze(int db, const Entry& entry) {
  Large& large = frozen_.emplace_back(*this, db, entry);
  large.place = std::prev(frozen_.end());
  if (large.type == Type::kStream) {
    // A copy of a stream shares its blocks, so its writers need not wait.
    large.Adopt(large.object->Clone());
    large.object = large.owned.get();
  }
  large.object->set_freezer(&large);
}

void Snapshot::ContinueLarge(Large& large, size_t budget) {
  if (failure_.ok()) {
    Sink& sink = large.stream ? main_ : SinkForWholeRecords();
    InDatabase(sink, large.db);
    if (!large.stream) large.stream.emplace(large.record(), compress_);
    bool ended = false;
    do {
      ended = large.stream->Continue(sink.bytes, std::min(budget, kShipment));
      Ship(sink, kShipment);
    } while (!ended && budget == SIZE_MAX);
    if (!ended) return;
  }
  large.stream.reset();
  large.object->set_freezer(nullptr);
  if (large.owned) engine_.keyspace().disposer().Dispose(std::move(large.owned), large.set_aside);
  frozen_.erase(large.place);
  engine_.ResumeDeferred();
}

void Snapshot::Walk() {
  const Source& source = sources_[next_source_];
  const uint64_t enough = backlog_ + main_.bytes.size() + kStepBytes;
  for (int i = 0; i < kStepBuckets && backlog_ + main_.bytes.size() < enough; ++i) {
    cursor_ = source.store->table().Scan(
        cursor_, [&](const Entry* entry) { Save(*source.store, source.db, *entry); });
    if (cursor_ != 0) continue;
    ++next_source_;
    return;
  }
}

Wake Snapshot::Continue(const TimeSlice& slice) {
  const LatencyMonitor::Timer timer(engine_.statistics().latency, "snapshot-cycle");
  while (walking_) {
    // Clients may be waiting for a frozen value, so those go on until writers pause anyway.
    if (backlog_ > (frozen_.empty() ? kWalkBacklog : kWriterBacklog / 2)) break;
    if (!frozen_.empty()) {
      ContinueLarge(frozen_.front(), kStepBytes);
    } else if (next_source_ < sources_.size()) {
      Walk();
    } else {
      End();
    }
    if (slice.IsOver()) return Wake::Now();
  }
  return {};
}

void Snapshot::End() {
  walking_ = false;
  engine_.keyspace().observers().Listen(*this, {});
  engine_.SwitchDeferrer(*this, false);
  engine_.ResumeDeferred();
  for (Source& source : std::exchange(sources_, {})) flushed_.push_back(std::move(source.store));
  for (auto& store : std::exchange(flushed_, {})) {
    if (store.use_count() == 1) engine_.keyspace().disposer().Dispose(std::move(store));
    store.reset();
  }
  SetAside(-std::exchange(flushed_memory_, 0));
  db_of_store_.clear();
  for (Sink* sink : {&main_, &spill_}) {
    Ship(*sink, 1);
    sink->bytes.shrink_to_fit();
  }

  // Only when the worker gets here is it known whether all writes have succeeded.
  disk_.snapshot_worker.Post(Ok, [this](const Status&) {
    disk_.snapshot_worker.Post(
        [file = file_, version = version_, failed = !failure_.ok()] {
          Status finished = failed ? Ok() : file->Finish(version);
          if (failed || !finished.ok()) file->Abandon();
          return finished;
        },
        [this](Status finished) {
          if (!failure_.ok()) finished = std::exchange(failure_, Ok());
          const uint64_t size = std::exchange(file_, nullptr)->size();
          std::exchange(done_,
                        nullptr)(finished.ok() ? Result<uint64_t>(size) : std::move(finished));
        });
  });
}

void Snapshot::BeforeChange(const Database& db, const Entry& entry) {
  const EntryStore& store = db.store();
  if (store.AwaitsPass(entry)) Save(store, db_of_store_.at(&store), entry);
}

void Snapshot::BeforeFlush(const Database& db) {
  if (!frozen_.empty()) flushed_.push_back(db.ShareStore());
  if (db.size() == 0 || (frozen_.empty() && !db_of_store_.contains(&db.store()))) return;
  // Nobody knows the size of what stays alive here, so it counts as its keys' share of all.
  const auto share = static_cast<int64_t>(DataMemory() / engine_.keyspace().size() * db.size());
  flushed_memory_ += share;
  SetAside(share);
}

bool Snapshot::MustWait(const Client& /*client*/, Database& db, const Command& command, Args args) {
  if (!command.Has(kWrite)) return false;
  if (congested()) return true;
  // Renames, deadlines and the like leave the value itself alone.
  if (command.group == Group::kGeneric) return false;
  for (const KeySpec& spec : command.keys) {
    if ((spec.flags & kRW) == 0) continue;
    const KeyPositions at = LocateKeys(spec, args).value_or(KeyPositions{});
    for (size_t i = at.first; i < at.end; i += at.step) {
      const Entry* entry = db.store().table().Find(args[i]);
      if (entry == nullptr || !IsLarge(entry->value())) continue;
      BeforeChange(db, *entry);
      if (entry->value().object().freezer() != nullptr) return true;
    }
  }
  return false;
}

}  // namespace keybell
