#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "engine/engine.h"
#include "storage/disk.h"
#include "storage/snapshot_file.h"

namespace keybell {

// Writes the keyspace as it was at one instant, while commands go on, and without a fork.
//
// A walk saves the entries in slices, and an entry that is about to change is saved first. A large
// value is frozen instead and written in slices of its own: it may be deleted or renamed meanwhile,
// but a command that would edit it waits.
class Snapshot final : private KeyspaceObserver, private Deferrer {
 public:
  // The walk pauses at the first backlog of unwritten bytes, and writers too at the second.
  static constexpr size_t kWalkBacklog = 4 * kMiB;
  static constexpr size_t kWriterBacklog = 32 * kMiB;

  struct Plan {
    std::string path;
    std::vector<std::pair<std::string_view, std::string>> aux;
    // Gets the size of the file, which is then synced but for its name. After an error it is gone.
    std::function<void(Result<uint64_t>)> done;

    // For replicas. See SnapshotFile for the first.
    std::shared_ptr<File> scratch = nullptr;
    bool with_keys = true;
    bool for_valkey = false;  // which has its own form for the deadlines of fields
  };

  Snapshot(Engine& engine, const Disk& disk);
  ~Snapshot();

  bool& compress() { return compress_; }
  bool running() const { return file_ != nullptr; }
  // Whether writers should wait.
  bool congested() const { return backlog_ > kWriterBacklog; }
  uint64_t keys_saved() const { return keys_saved_; }
  uint64_t keys_total() const { return keys_total_; }

  // Only between commands, and one at a time.
  void Start(Plan plan);
  Wake Continue(const TimeSlice& slice);
  // Makes a running snapshot end soon, with this error.
  void Abort(Status cause);

 private:
  struct Large;
  struct Source {
    std::shared_ptr<EntryStore> store;
    int db;
  };
  struct Sink {
    bool spills;
    std::string bytes;
    int db = -1;
  };

  void BeforeChange(const Database& db, const Entry& entry) override;
  void BeforeFlush(const Database& db) override;
  bool MustWait(const Client& client, Database& db, const Command& command, Args args) override;

  void WriteHead(const Plan& plan);
  void Walk();
  void Save(const EntryStore& store, int db, const Entry& entry);
  void Freeze(int db, const Entry& entry);
  void ContinueLarge(Large& large, size_t budget);
  Sink& SinkForWholeRecords();
  static std::string& InDatabase(Sink& sink, int db);
  void Ship(Sink& sink, size_t at_least);
  void End();

  Engine& engine_;
  Disk disk_;
  bool compress_ = true;

  std::shared_ptr<SnapshotFile> file_;
  std::function<void(Result<uint64_t>)> done_;
  bool walking_ = false;
  Status failure_;
  bool for_valkey_ = false;
  int version_ = 0;
  uint64_t keys_saved_ = 0;
  uint64_t keys_total_ = 0;

  std::vector<Source> sources_;
  std::unordered_map<const EntryStore*, int> db_of_store_;
  size_t next_source_ = 0;
  uint64_t cursor_ = 0;
  // Flushed meanwhile; they may hold frozen values.
  std::vector<std::shared_ptr<EntryStore>> flushed_;
  int64_t flushed_memory_ = 0;
  // Only the first can be partly written.
  std::list<Large> frozen_;

  Sink main_{false};
  Sink spill_{true};
  size_t backlog_ = 0;
};

}  // namespace keybell
