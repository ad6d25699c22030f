#pragma once

#include <cstdint>
#include <memory>

#include "engine/engine.h"
#include "storage/attempts.h"
#include "storage/log_writer.h"
#include "storage/snapshot.h"
#include "storage/survey.h"

namespace keybell {

// The log as a set of files. A rewrite moves the writer to a new increment, takes a snapshot at
// that instant, and makes those two the whole log. A log is started in the same way.
class AppendLog final : private Deferrer, private CommandWatcher {
 public:
  AppendLog(Engine& engine, const Disk& disk, const FileNames& names, Snapshot& snapshot);

  bool wanted() const { return wanted_; }
  // Whether the files hold all data, and the writer is adding to them.
  bool complete() const { return complete_; }
  // Of the complete log.
  const std::string& id() const { return id_; }
  // Whether the stored log may hold data that was not loaded.
  bool must_be_kept() const { return keep_aside_; }
  LogWriter& writer() { return writer_; }
  Attempts& rewrites() { return rewrites_; }

  // Call once, at start-up. With `keep_aside`, a new log does not overwrite the stored one.
  void Inherit(StoredLog stored, bool keep_aside);
  // Goes on at the end of the stored log, which has just been loaded, if it has an increment.
  Status Resume(uint64_t position);

  // Whether the log can take a command of this size, or is not wanted and no longer in trouble.
  Status MakeRoom(uint64_t size);
  // Whether it takes no writes at all, or cannot even start.
  bool failing() const { return !writer_.trouble().ok() || cannot_start(); }
  // Follows `appendonly no`. Only between commands.
  void CloseIfUnwanted();
  void Close();

  // The steady time from which the server should rewrite it by itself.
  int64_t RewriteDueAt() const;
  // Only while no snapshot is being taken or prepared.
  void Rewrite();
  // Makes a rewrite that has yet to begin its snapshot fail, and schedules another.
  void PostponeRewrite() { postponed_ = true; }

 private:
  bool cannot_start() const { return wanted_ && !complete_ && !rewrites_.last().ok(); }
  struct Plan;

  bool MustWait(const Client& client, Database& db, const Command& command, Args args) override;
  Status Check(const Call& call) override;
  void DeferFeeds(bool defer);

  void AddSettings();
  void AddInfo();
  uint64_t size() const {
    return size_at_position_zero_ + (writer_.is_open() ? writer_.position() : 0);
  }
  void SetSize(uint64_t bytes, uint64_t at_position) {
    size_at_position_zero_ = bytes - at_position;
  }
  void TakeBase(const std::shared_ptr<Plan>& plan);
  void Commit(const std::shared_ptr<Plan>& plan, uint64_t base_size);
  void EndRewrite(Status outcome);

  Engine& engine_;
  Disk disk_;
  const FileNames& names_;
  Snapshot& snapshot_;
  LogWriter writer_;
  Attempts rewrites_;

  bool wanted_ = true;
  int64_t rewrite_growth_percent_ = 100;
  size_t rewrite_min_size_ = 64 * kMiB;

  StoredLog stored_;  // its manifest is kept current
  // The last names that went into a manifest. After a failure it is unknown which one is on disk.
  Manifest issued_;
  std::string id_;
  bool keep_aside_ = false;
  bool complete_ = false;
  bool postponed_ = false;
  uint64_t size_at_position_zero_ = 0;
  uint64_t size_after_rewrite_ = 0;
};

}  // namespace keybell
