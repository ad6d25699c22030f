#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "engine/engine.h"
#include "storage/append_log.h"
#include "storage/disk.h"
#include "storage/dump.h"
#include "storage/load_progress.h"
#include "storage/snapshot.h"

namespace keybell {

class Loader;
class StorageCommands;

// Keeps an engine's data on disk: loads it at start-up, decides when the dump is saved and the log
// rewritten, refuses writes that it could not keep, and makes all safe before a stop.
class Storage final : private Gate {
 public:
  Storage(Engine& engine, const Disk& disk);
  ~Storage();

  const FileNames& names() const { return names_; }
  AppendLog& log() { return log_; }
  Dump& dump() { return dump_; }

  // Call once, after the settings are read. Loads the newest data in the folder and starts the log.
  // Meanwhile it calls `serve_clients` often, and they are told LOADING. If that stops the engine,
  // it returns early without an error.
  Status Start(const std::function<void()>& serve_clients);

  // One snapshot is taken at a time, for the dump or for the log.
  bool busy() { return dump_.saves().running() || log_.rewrites().running(); }
  // Saves the dump on this thread, once other work has ended.
  Status SaveNow();

 private:
  Status Admit(const Client& client, const Command& command, Args args) override;

  void AddSettings();
  Status Load(const std::function<void()>& serve_clients);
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
  bool started_ = false;
  bool rewrote_last_ = false;
};

}  // namespace keybell
