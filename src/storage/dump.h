#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "storage/append_log.h"
#include "storage/attempts.h"
#include "storage/snapshot.h"

namespace keybell {

// The snapshot that users ask for and copy: dump.rdb.
class Dump {
 public:
  // Save once there have been so many changes and so many seconds since the last time.
  struct SavePoint {
    int64_t seconds;
    uint64_t changes;
  };

  Dump(Engine& engine, const Disk& disk, const FileNames& names, Snapshot& snapshot,
       AppendLog& log);

  Attempts& saves() { return saves_; }
  bool has_save_points() const { return !save_points_.empty(); }
  int64_t saved_at_unix_seconds() const { return saved_at_wall_ / kMicrosPerSecond; }
  // Why writes must stop, if the settings say so.
  bool stops_writes() const {
    return !saves_.last().ok() && stop_writes_on_error_ && has_save_points();
  }

  // Call once, when the data has been loaded. With `keep_aside`, the stored dump is not
  // overwritten.
  void Inherit(bool keep_aside);

  // With save points, makes one due until the first so many edits are saved. Returns whether there
  // is nothing to wait for.
  bool Hasten(uint64_t edits);
  // The steady time from which the server should save it by itself.
  int64_t SaveDueAt() const;
  // Only between commands, and while no snapshot is being taken or prepared.
  void Save(std::string_view bookmark = {});

 private:
  void AddSettings();
  void AddInfo();
  uint64_t changes() const { return engine_.keyspace().edits() - saved_edits_; }
  void MarkSaved(uint64_t edits);
  Status Start(std::string_view bookmark);
  void Commit(const FileNames& names, const StoredLog& idle, uint64_t edits);

  Engine& engine_;
  Disk disk_;
  const FileNames& names_;
  Snapshot& snapshot_;
  AppendLog& log_;
  Attempts saves_;

  std::vector<SavePoint> save_points_ = {{3600, 1}, {300, 100}, {60, 10000}};
  bool stop_writes_on_error_ = true;

  bool keep_aside_ = false;
  uint64_t saved_edits_ = 0;
  uint64_t hastened_edits_ = 0;
  int64_t saved_at_ = 0;
  int64_t saved_at_wall_ = 0;
};

}  // namespace keybell
