#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "engine/engine.h"
#include "rdb/reader.h"
#include "storage/append_log.h"
#include "storage/disk.h"
#include "storage/dump.h"
#include "storage/load_progress.h"
#include "storage/scratch_file.h"
#include "storage/snapshot.h"

namespace keybell {

class Loader;
class StorageCommands;

// Keeps an engine's data on disk: loads it at start-up, decides when the dump is saved and the log
// rewritten, refuses writes that it could not keep, and makes all safe before a stop.
class Storage final : private Gate {
 public:
  // What replication is to storage.
  class Follower {
   public:
    // Called in each turn, once the log has been given its changes and before output leaves.
    virtual Wake AfterWrite(int64_t now) = 0;
    // Asked at a clean stop: where the data stands in a replication stream, or nothing.
    virtual std::string Bookmark() = 0;

   protected:
    ~Follower() = default;
  };

  Storage(Engine& engine, const Disk& disk);
  ~Storage();

  const FileNames& names() const { return names_; }
  const Disk& disk() const { return disk_; }
  AppendLog& log() { return log_; }
  Dump& dump() { return dump_; }

  // Call once, after the settings are read. Loads the newest data in the folder and starts the log.
  // Meanwhile it calls `serve_clients` often, and they are told LOADING. If that stops the engine,
  // it returns early without an error.
  Status Start(const std::function<void()>& serve_clients);

  // One snapshot is taken at a time, for the dump, for the log or for replicas.
  bool busy() {
    return dump_.saves().running() || log_.rewrites().running() || snapshot_.running();
  }
  // Saves the dump on this thread, once other work has ended.
  Status SaveNow(std::string_view bookmark = {});
  // What a signal asks for, as the settings say. Any other request stays as it is.
  StopRequest Resolve(const StopRequest& request) const;

  // The rest is for replication, and is only called between commands.

  void SetFollower(Follower& follower) { follower_ = &follower; }
  // What the follower gave at a stop, if start-up has loaded exactly the data of that moment.
  const std::string& bookmark() const { return bookmark_; }
  bool loading() const { return !started_; }
  bool can_take_snapshot() { return started_ && !busy() && !torn_; }
  // All that it holds is in the log by then.
  Status TakeSnapshot(Snapshot::Plan plan);
  bool snapshot_is_congested() const { return snapshot_.congested(); }

  // Whether there is a key or a library to lose.
  bool HasData() const;
  // Reads a primary's snapshot, and changes nothing. An error from `meanwhile` ends it.
  Result<RdbHeader> Check(const ScratchFile& received, const std::function<Status()>& meanwhile);
  // Makes it the data, and starts the log anew from it, while clients are told LOADING. At any
  // crash the files hold all of the old data or all of the new. If it cannot be loaded, the data is
  // what the files hold.
  Result<RdbHeader> Replace(const ScratchFile& received,
                            const std::function<void()>& serve_clients);
  // Makes the data what the files hold.
  void Reload(const std::function<void()>& serve_clients);

  // The data holds a part of a transaction. No snapshot is begun until it is replaced or reloaded,
  // or accepted as it is.
  void MarkTorn();
  void AcceptTorn();
  Status CheckIsWhole() const;

 private:
  Status Admit(const Client& client, const Command& command, Args args) override;

  void AddSettings();
  Status Load(const std::function<void()>& serve_clients);
  std::function<Status(size_t)> ServingWhileLoading(const std::function<void()>& serve_clients);
  // Waits until the log is complete, or has failed.
  Status StartLog(const std::function<void()>& meanwhile = {});
  Status GoLive(const std::function<void()>& serve_clients);
  void Suspend(uint64_t bytes_to_load, const std::function<void()>& serve_clients);
  void LoadAgain(const std::function<void()>& serve_clients);
  void Resume(const std::function<void()>& serve_clients);
  Wake EndTurn(int64_t now);
  Status LoadLog(Loader& loader, Survey& survey, uint64_t& position) const;
  Wake RunJob(const TimeSlice& slice);
  Wake StartDueWork(int64_t now);
  void FinishWork(const std::function<void()>& meanwhile = {});
  Status PrepareToStop(const StopRequest& request);

  Engine& engine_;
  Disk disk_;
  FileNames names_;
  bool cut_torn_end_ = true;
  StopRequest on_sigint_;
  StopRequest on_sigterm_;
  LoadProgress progress_;
  Snapshot snapshot_;
  AppendLog log_;
  Dump dump_;
  std::unique_ptr<StorageCommands> commands_;
  Follower* follower_ = nullptr;
  std::string bookmark_;
  bool started_ = false;
  bool torn_ = false;
  bool rewrote_last_ = false;
};

}  // namespace keybell
